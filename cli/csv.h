/* Tables as people and spreadsheets save them, read a row at a time from a file or a pipe.
 * docs/workloads.md describes the format. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

enum {
    CLI_CSV_MAX_BYTES = 1 << 29,
    CLI_CSV_MAX_LINES = 1 << 22,
    CLI_CSV_MAX_ROW_BYTES = 1 << 16,
    CLI_CSV_MAX_COLUMNS = 256,
    CLI_CSV_MAX_TITLE_ROWS = 20
};

/* Every row has as many cells as the header, without the spaces around them. A missing one is "".
 * The text lasts until the visitor returns. */
typedef struct {
    const char *const *cells;
    int count;
    int line; /* where it starts, counting from 1 */
} cli_csv_row;

/* If it fails, reading stops and "PATH:LINE: " is put before its message. */
typedef kgen_status cli_csv_visit(const cli_csv_row *row, void *context);

typedef struct {
    /* Optional. Rows above the first that it accepts are titles. It says why not with kg_invalid,
     * and the reason for the first row is the error if no row will do. */
    cli_csv_visit *check_header;
    cli_csv_visit *take_header; /* called once; a name may be "" or repeat another */
    cli_csv_visit *take_row;    /* not for blank rows, comments, or repeats of the header */
    void *context;
} cli_csv_visitor;

/* A file with no header is an error. One with no rows is not. */
kgen_status cli_csv_read(const char *path, const cli_csv_visitor *visitor);
