/* libcsv splits the cells. It is fed a line at a time, so that a row knows its line, and so that
 * endless input meets a limit before it fills the memory. */
#include "cli/csv.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/arena.h"

#define SEPARATORS ",;\t|"
#define UTF8_MARK "\xef\xbb\xbf"

typedef struct {
    char text[CLI_CSV_MAX_ROW_BYTES + CLI_CSV_MAX_COLUMNS + 1];
    const char *cells[CLI_CSV_MAX_COLUMNS];
    size_t used;
    int count;
    int filled; /* the cells up to the last that is not empty, even past the limit */
} row_buffer;

typedef struct {
    const char *path;
    const cli_csv_visitor *visitor;
    FILE *file;
    struct csv_parser parser;
    bool has_separator, has_header, is_inside_row;
    int line, row_line, title_rows, commented_rows;
    size_t bytes, row_bytes;
    char text[CLI_CSV_MAX_ROW_BYTES + 1];
    char first_refusal[KG_MESSAGE_BYTES];
    row_buffer row, header;
} reader;

/* Reads a line without its end, which is LF, CRLF or CR. */
static kgen_status read_line(reader *r, size_t *length, bool *is_last) {
    int c;
    for (*length = 0; (c = getc_unlocked(r->file)) != EOF && c != '\n' && c != '\r';) {
        if (c == '\0')
            return kg_invalid("it has a zero byte, so it is not text or is UTF-16; save it as "
                              "CSV in UTF-8");
        r->text[(*length)++] = (char)c;
        if (*length > CLI_CSV_MAX_ROW_BYTES)
            break;
    }
    if (r->row_bytes + *length > CLI_CSV_MAX_ROW_BYTES)
        return kg_invalid("a row has more than %d bytes%s", CLI_CSV_MAX_ROW_BYTES,
                          r->is_inside_row ? "; is a quote left open?" : "");
    if (c == '\r' && (c = getc_unlocked(r->file)) != '\n')
        ungetc(c, r->file);
    r->text[*length] = '\0';
    r->bytes += *length + 1;
    *is_last = c == EOF;
    if (ferror(r->file))
        return kg_invalid("cannot read it: %m");
    if (r->bytes > CLI_CSV_MAX_BYTES)
        return kg_invalid("the file has more than %d bytes", CLI_CSV_MAX_BYTES);
    if (r->line > CLI_CSV_MAX_LINES && (*length > 0 || !*is_last))
        return kg_invalid("the file has more than %d lines", CLI_CSV_MAX_LINES);
    return KGEN_OK;
}

/* The commonest outside quotes. A tab counts only alone, as it may be padding. */
static char find_separator(const char *text) {
    int counts[sizeof SEPARATORS] = {0}, best = 0;
    for (bool is_quoted = false; *text; text++) {
        const char *found = strchr(SEPARATORS, *text);
        is_quoted ^= *text == '"';
        if (found && !is_quoted)
            counts[found - SEPARATORS] = *text == '\t' ? 1 : counts[found - SEPARATORS] + 2;
    }
    for (int i = 1; SEPARATORS[i]; i++)
        if (counts[i] > counts[best])
            best = i;
    return SEPARATORS[best];
}

/* The bytes of a space, a tab or a no-break space at `text`, else 0. */
static size_t blank_bytes(const char *text, size_t length) {
    if (length > 0 && (*text == ' ' || *text == '\t'))
        return 1;
    return length > 1 && memcmp(text, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

static void end_cell(void *data, size_t length, void *context) {
    row_buffer *row = &((reader *)context)->row;
    const char *text = data;
    size_t end = 0;
    for (size_t blank; (blank = blank_bytes(text, length)); length -= blank)
        text += blank;
    for (size_t at = 0, blank; at < length; at += blank ? blank : 1)
        if (!(blank = blank_bytes(text + at, length - at)))
            end = at + 1;
    if (row->count < CLI_CSV_MAX_COLUMNS) {
        row->cells[row->count] = row->text + row->used;
        if (end > 0)
            memcpy(row->text + row->used, text, end);
        row->text[row->used + end] = '\0';
        row->used += end + 1;
    }
    row->count++;
    if (end > 0)
        row->filled = row->count;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    ((reader *)context)->is_inside_row = false;
}

static kgen_status offer_header(reader *r) {
    const cli_csv_visitor *v = r->visitor;
    if (r->row.filled > CLI_CSV_MAX_COLUMNS)
        return kg_invalid("there are more than %d columns", CLI_CSV_MAX_COLUMNS);
    cli_csv_row row = {r->row.cells, r->row.filled, r->row_line};
    if (v->check_header && v->check_header(&row, v->context) != KGEN_OK) {
        if (r->title_rows++ == 0)
            snprintf(r->first_refusal, sizeof r->first_refusal, "%d: %s", r->row_line,
                     kgen_error_message());
        return KGEN_OK;
    }
    if (r->title_rows > 0)
        fprintf(stderr, "%s: the header is on line %d; what is above it is ignored\n", r->path,
                r->row_line);
    r->has_header = true;
    r->header = r->row;
    for (int i = 0; i < row.count; i++)
        r->header.cells[i] = r->header.text + (row.cells[i] - r->row.text);
    return v->take_header(&row, v->context);
}

static kgen_status offer_row(reader *r) {
    int columns = r->header.filled;
    if (r->row.filled > columns)
        return kg_invalid("this row has %d cells, and the header has %d", r->row.filled, columns);
    bool repeats_header = true; /* as in files that were joined */
    for (int i = 0; i < columns; i++) {
        if (i >= r->row.filled)
            r->row.cells[i] = "";
        repeats_header = repeats_header && strcasecmp(r->row.cells[i], r->header.cells[i]) == 0;
    }
    cli_csv_row row = {r->row.cells, columns, r->row_line};
    return repeats_header ? KGEN_OK : r->visitor->take_row(&row, r->visitor->context);
}

/* Excel's first line, like sep=; */
static bool take_separator_line(reader *r, const char *text) {
    text += *text == '"';
    if (strncasecmp(text, "sep=", 4) != 0 || !text[4] || !strchr(SEPARATORS, text[4]))
        return false;
    csv_set_delim(&r->parser, (unsigned char)text[4]);
    r->has_separator = true;
    return true;
}

static kgen_status take_line(reader *r, size_t length) {
    char *text = r->text;
    text[length++] = '\n';
    if (!r->is_inside_row) {
        if (length > 3 && memcmp(text, UTF8_MARK, 3) == 0) {
            text += 3;
            length -= 3;
        }
        if (*text == '#') {
            r->commented_rows += r->has_header && memchr(text, csv_get_delim(&r->parser), length);
            return KGEN_OK;
        }
        if (!r->has_header && !r->has_separator) {
            text[length - 1] = '\0';
            if (take_separator_line(r, text))
                return KGEN_OK;
            csv_set_delim(&r->parser, (unsigned char)find_separator(text));
            text[length - 1] = '\n';
        }
        r->row.used = 0;
        r->row.count = r->row.filled = 0;
    }
    r->is_inside_row = true;
    if (csv_parse(&r->parser, text, length, end_cell, end_row, r) != length)
        return kg_no_memory();
    r->row_bytes = r->is_inside_row ? r->row_bytes + length : 0;
    if (r->is_inside_row || r->row.filled == 0)
        return KGEN_OK;
    return r->has_header ? offer_row(r) : offer_header(r);
}

static kgen_status read_rows(reader *r) {
    for (bool is_last = false; !is_last && r->title_rows <= CLI_CSV_MAX_TITLE_ROWS;) {
        size_t length;
        r->line++;
        if (!r->is_inside_row)
            r->row_line = r->line;
        KG_TRY(read_line(r, &length, &is_last));
        KG_TRY(take_line(r, length));
    }
    return r->is_inside_row ? kg_invalid("a quote is never closed") : KGEN_OK;
}

static kgen_status read_table(reader *r) {
    struct stat about;
    if (fstat(fileno(r->file), &about) == 0 && about.st_size > CLI_CSV_MAX_BYTES)
        return kg_invalid("%s has more than %d bytes", r->path, CLI_CSV_MAX_BYTES);
    kgen_status status = read_rows(r);
    if (status != KGEN_OK)
        return kg_blame(status, "%s:%d", r->path, r->row_line);
    if (!r->has_header)
        return r->title_rows ? kg_invalid("%s:%s", r->path, r->first_refusal)
                             : kg_invalid("%s is empty", r->path);
    if (r->commented_rows > 0)
        fprintf(stderr, "%s: rows that start with # are comments: %d skipped\n", r->path,
                r->commented_rows);
    return KGEN_OK;
}

kgen_status cli_csv_read(const char *path, const cli_csv_visitor *visitor) {
    reader *r;
    KG_KEEP(r, calloc(1, sizeof *r));
    r->path = path;
    r->visitor = visitor;
    r->file = fopen(path, "rbe");
    csv_init(&r->parser, CSV_REPALL_NL);
    kgen_status status = r->file ? read_table(r) : kg_invalid("cannot read %s: %m", path);
    if (r->file)
        fclose(r->file);
    csv_free(&r->parser);
    free(r);
    return status;
}
