#include "cli/output.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 16 };

struct cli_row {
    const char *cells;
    struct cli_row *next;
};

kgen_status cli_table_add(cli_table *table, const char *format, ...) {
    struct cli_row *row;
    char *cells;
    KG_NEW(table->arena, row, 1);
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&cells, format, arguments);
    va_end(arguments);
    if (length < 0)
        return kg_no_memory();
    row->cells = kg_arena_text(table->arena, cells, (size_t)length);
    free(cells);
    if (!row->cells)
        return kg_no_memory();
    *(table->last ? &table->last->next : &table->first) = row;
    table->last = row;
    return KGEN_OK;
}

/* Widens the columns to fit the row, or prints it. The last cell is never padded. */
static void lay_row(const char *cells, int *widths, bool print) {
    for (int column = 0; column < MAX_COLUMNS && strchr(cells, '\t'); column++) {
        int length = (int)strcspn(cells, "\t");
        if (widths[column] < length)
            widths[column] = length;
        if (print)
            printf("%-*.*s  ", widths[column], length, cells);
        cells += length + 1;
    }
    if (print)
        puts(cells);
}

void cli_table_print(const cli_table *table) {
    int widths[MAX_COLUMNS] = {0};
    for (int pass = 0; pass < 2 && table->first != table->last; pass++)
        for (const struct cli_row *row = table->first; row; row = row->next)
            lay_row(row->cells, widths, pass == 1);
}

kgen_status cli_print_json(json_t *object) {
    if (!object)
        return kg_fail(KGEN_ERROR_SYSTEM, "a result cannot be written as JSON");
    json_dumpf(object, stdout, JSON_REAL_PRECISION(6));
    json_decref(object);
    putchar('\n');
    fflush(stdout);
    return KGEN_OK;
}

json_t *cli_settings_json(const kg_template *t, const kg_settings *settings, kg_slots slots) {
    kg_settings_text text;
    return json_loads(kg_settings_format(t, settings, slots, KG_STYLE_JSON, &text), 0, NULL);
}

json_t *cli_json_positive(double value) {
    return value > 0 ? json_real(value) : json_null();
}

json_t *cli_record_json(const kg_record *r, json_t *extra) {
    json_t *args = json_loads(r->dims, 0, NULL);
    json_object_update_new(args, json_loads(r->options, 0, NULL));
    json_t *object =
        json_pack("{s:s, s:o, s:s, s:s, s:o, s:s, s:s, s:o, s:f, s:s}", "template",
                  r->template_name, "args", args, "arch", r->arch, "device", r->model, "variant",
                  json_loads(r->params, 0, NULL), "evidence", r->evidence, "verified", r->verified,
                  "time_us", cli_json_positive(r->time.median_us), "spread_us", r->time.spread_us,
                  "compiler", r->compiler);
    if (r->resources)
        json_object_set_new(object, "resources", json_loads(r->resources, 0, NULL));
    json_object_update_new(object, extra);
    return object;
}

kgen_status cli_print_record(const kg_record *record, json_t *extra) {
    return cli_print_json(cli_record_json(record, extra));
}

void cli_print_shell_word(FILE *out, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,.:/";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    fprintf(out, " %s", quote);
    for (; *word; word++)
        *word == '\'' ? fputs("'\\''", out) : fputc(*word, out);
    fputs(quote, out);
}

double cli_roofline_share(const kg_template *t, const kg_settings *problem, const kg_device *device,
                          double time_us) {
    const kg_target *target = &device->target;
    int64_t bytes, matrix;
    if (target->gigabytes_per_second == 0 ||
        kg_expr_eval_or(t->cost_bytes, problem->slots, 0, &bytes) != KGEN_OK ||
        kg_expr_eval_or(t->cost_matrix, problem->slots, 0, &matrix) != KGEN_OK)
        return 0;
    double flops_per_us =
        (double)target->matrix_flops * target->multiprocessors * target->megahertz;
    double memory_us = (double)bytes / (target->gigabytes_per_second * 1e3);
    return fmax(memory_us, (double)matrix / flops_per_us) / time_us;
}

cli_figure cli_figure_of(double value, int decimals, const char *unit) {
    cli_figure figure = {"-"};
    if (value > 0)
        snprintf(figure.text, sizeof figure.text, "%.*f%s", decimals, value, unit);
    return figure;
}
