/* Running the programs in $KGEN_BUILD as a user would, and reading what they leave. */
#pragma once

#include <jansson.h>

#include "tests/support/support.h"

typedef struct {
    const char *line, *out, *err;
    int status;
} ran;

/* Runs a line of the shell, in which `kgen` and `topk_app` are those of the build. */
KG_PRINTF(1) ran shell(const char *format, ...);

/* Gives its argument back, so that calls can nest. */
#define exits_with(status, result) expect_exit(result, status, __FILE__, __LINE__)
ran expect_exit(ran result, int status, const char *file, int line);

/* Standard output, which must be one object a line, as an array. The caller frees it. */
json_t *json_lines(ran result);

/* The member at a path like "variant.flaw", as text. It must be there. */
const char *json_member(const json_t *object, const char *path);

/* The same for the one object that a command printed. */
const char *printed(ran result, const char *path);

/* The first column of a query's rows, each followed by a newline. */
KG_PRINTF(2) const char *query(const char *database, const char *format, ...);
