#include "cli/workload.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/csv.h"
#include "gen/document.h"

#define DIGITS "0123456789"

enum { ABSENT = -1, MAX_LISTED = 16 };

/* Where the columns are that name no argument. A log has all three. */
typedef struct {
    int template, arguments, count;
} own_columns;

/* Some different names, for a report. */
typedef struct {
    char names[MAX_LISTED][KG_MAX_NAME + 1];
    int count;
    bool has_more;
} name_list;

typedef struct {
    const char *path;
    const kg_template *t;
    cli_workload_visit *visit;
    void *context;
    own_columns own;
    const char *arguments[CLI_CSV_MAX_COLUMNS]; /* what each column gives, or NULL */
    name_list other_templates;
    int torn_rows;
} reading;

void cli_arguments_clear(kg_settings *arguments) {
    *arguments = (kg_settings){0};
    for (int i = 0; i < KG_MAX_SCALARS; i++)
        arguments->scalars[i] = NAN;
}

static void list_name(name_list *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (strncasecmp(list->names[i], name, KG_MAX_NAME) == 0)
            return;
    list->has_more = list->count == MAX_LISTED;
    if (!list->has_more)
        snprintf(list->names[list->count++], sizeof *list->names, "%s", name);
}

static void report(const char *path, const char *what, const name_list *list) {
    if (list->count == 0)
        return;
    fprintf(stderr, "%s: %s:", path, what);
    for (int i = 0; i < list->count; i++)
        fprintf(stderr, "%s %s", i ? "," : "", list->names[i]);
    fputs(list->has_more ? " and more\n" : "\n", stderr);
}

/* "Tie Break" and "tie-break" both head tie_break. */
static bool heads(const char *heading, const char *name) {
    for (; *heading && *name; heading++, name++)
        if (tolower((unsigned char)*heading) != tolower((unsigned char)*name) &&
            !(*name == '_' && (*heading == ' ' || *heading == '-')))
            return false;
    return !*heading && !*name;
}

static const char *variable_of(const kg_template *t, kg_slots slots, const char *heading) {
    for (int slot = slots.first; slot < slots.end; slot++)
        if (heads(heading, t->variables[slot].name))
            return t->variables[slot].name;
    return NULL;
}

static const char *argument_of(const kg_template *t, const char *heading) {
    for (int i = 0; i < t->scalar_count; i++)
        if (heads(heading, t->scalars[i].name))
            return t->scalars[i].name;
    return variable_of(t, kg_argument_slots(t), heading);
}

static int find_column(const cli_csv_row *header, const char *name) {
    for (int i = 0; i < header->count; i++)
        if (heads(header->cells[i], name))
            return i;
    return ABSENT;
}

static own_columns find_own_columns(const cli_csv_row *header) {
    return (own_columns){find_column(header, "template"), find_column(header, "arguments"),
                         find_column(header, "count")};
}

static bool is_log(own_columns own) {
    return own.template != ABSENT && own.arguments != ABSENT && own.count != ABSENT;
}

static kgen_status check_header(const cli_csv_row *row, void *context) {
    const kg_template *t = ((const reading *)context)->t;
    if (is_log(find_own_columns(row)))
        return KGEN_OK;
    for (int i = 0; i < row->count; i++)
        if (argument_of(t, row->cells[i]))
            return KGEN_OK;
    return kg_invalid("this is no header for %s: it names none of the arguments that `kgen list` "
                      "shows, and starts with '%.40s'",
                      t->name, row->cells[0]);
}

static kgen_status take_header(const cli_csv_row *header, void *context) {
    reading *r = context;
    name_list ignored = {0}, params = {0};
    r->own = find_own_columns(header);
    if (is_log(r->own))
        return KGEN_OK;
    r->own = (own_columns){ABSENT, ABSENT, ABSENT};
    for (int i = 0; i < header->count; i++) {
        const char *heading = header->cells[i];
        const char *name = r->arguments[i] = argument_of(r->t, heading);
        if (!name && heads(heading, "count")) {
            name = "count";
            r->own.count = i;
        } else if (!name && heads(heading, "template")) {
            name = "template";
            r->own.template = i;
        } else if (!name) {
            list_name(variable_of(r->t, r->t->params, heading) ? &params : &ignored,
                      *heading ? heading : "(unnamed)");
        }
        if (name && find_column(header, name) != i)
            return kg_invalid("columns %d and %d are both '%s'", find_column(header, name) + 1,
                              i + 1, name);
    }
    report(r->path, "ignored columns", &ignored);
    report(r->path, "ignored columns of params, which only --variant fixes", &params);
    return KGEN_OK;
}

/* pandas writes 4096.0, and NumPy 4.096000e+03. Forms that may hide another number stay, to be
 * refused: 4.000 may mean 4000, and a spreadsheet rounds 4096 to 4.1E+03. */
static const char *as_whole_number(const char *cell, char room[KG_MAX_NAME + 1]) {
    size_t whole_digits = strspn(cell, DIGITS);
    const char *rest = cell + whole_digits;
    size_t decimals = *rest == '.' ? strspn(rest + 1, DIGITS) : 0;
    bool has_exponent = strpbrk(rest, "eE") != NULL;
    double value;
    if (whole_digits == 0 || (!has_exponent && (decimals == 0 || decimals > 2)) ||
        !kg_parse_real(cell, &value) || value != floor(value) || value >= 0x1p53)
        return cell;
    int length = snprintf(room, KG_MAX_NAME + 1, "%.0f", value);
    return (size_t)length <= whole_digits + decimals ? room : cell;
}

static kgen_status read_count(const char *text, uint64_t *count) {
    char *end;
    errno = 0;
    *count = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return kg_invalid("count=%s is not a whole number, 0 or more", text);
    return KGEN_OK;
}

static kgen_status read_cell(const reading *r, int column, const char *cell, kg_settings *given,
                             uint64_t *count) {
    char room[KG_MAX_NAME + 1];
    cell = as_whole_number(cell, room);
    if (column == r->own.count)
        return read_count(cell, count);
    if (column == r->own.arguments)
        return kg_settings_parse(r->t, cell, kg_argument_slots(r->t), given);
    return r->arguments[column] ? kg_settings_set(r->t, r->arguments[column], cell, given)
                                : KGEN_OK;
}

/* The count is written last, so a line that was cut short lacks it. */
static bool is_torn(own_columns own, const cli_csv_row *row) {
    return is_log(own) && !*row->cells[own.count];
}

static kgen_status take_row(const cli_csv_row *row, void *context) {
    reading *r = context;
    const char *template = r->own.template == ABSENT ? "" : row->cells[r->own.template];
    if (is_torn(r->own, row)) {
        r->torn_rows++;
        return KGEN_OK;
    }
    if (*template && strcasecmp(template, r->t->name) != 0) {
        list_name(&r->other_templates, template);
        return KGEN_OK;
    }
    kg_settings given;
    uint64_t count = 1;
    cli_arguments_clear(&given);
    for (int i = 0; i < row->count; i++)
        if (*row->cells[i] && read_cell(r, i, row->cells[i], &given, &count) != KGEN_OK)
            return kg_blame(KGEN_ERROR_INVALID, "column %d", i + 1);
    return r->visit(&given, count, r->context);
}

kgen_status cli_workload_read(const char *path, const kg_template *t, cli_workload_visit *visit,
                              void *context) {
    reading r = {path, t, visit, .context = context};
    KG_TRY(cli_csv_read(path, &(cli_csv_visitor){check_header, take_header, take_row, &r}));
    report(path, "rows of other templates are skipped", &r.other_templates);
    if (r.torn_rows > 0)
        fprintf(stderr, "%s: rows that were cut short: %d skipped\n", path, r.torn_rows);
    return KGEN_OK;
}

typedef struct {
    own_columns own;
    bool *is_named; /* for each built-in */
    name_list others;
} census;

static kgen_status find_template_column(const cli_csv_row *row, void *context) {
    census *c = context;
    c->own = find_own_columns(row);
    return c->own.template != ABSENT
               ? KGEN_OK
               : kg_invalid("name a template, since the file has no 'template' column");
}

static kgen_status note_template(const cli_csv_row *row, void *context) {
    census *c = context;
    const char *name = row->cells[c->own.template];
    if (is_torn(c->own, row))
        return KGEN_OK;
    if (!*name)
        return kg_invalid("name a template, since this row has none");
    for (int i = 0; kg_builtin_names[i]; i++)
        c->is_named[i] |= strcasecmp(name, kg_builtin_names[i]) == 0;
    if (!kg_is_builtin(name))
        list_name(&c->others, name);
    return KGEN_OK;
}

kgen_status cli_workload_builtins(kg_arena *arena, const char *path, const char *const **names) {
    struct stat about;
    if (stat(path, &about) == 0 && S_ISFIFO(about.st_mode))
        return kg_invalid("name a template, since the pipe %s can be read only once", path);
    census c = {0};
    const char **found;
    int builtins = 0, count = 0;
    while (kg_builtin_names[builtins])
        builtins++;
    KG_NEW(arena, c.is_named, builtins);
    KG_NEW(arena, found, builtins + 1);
    KG_TRY(cli_csv_read(
        path, &(cli_csv_visitor){find_template_column, find_template_column, note_template, &c}));
    for (int i = 0; i < builtins; i++)
        if (c.is_named[i])
            found[count++] = kg_builtin_names[i];
    *names = found;
    report(path, "not built in, so skipped unless you name the folder", &c.others);
    return count > 0 ? KGEN_OK : kg_invalid("%s has no shape of a built-in template", path);
}
