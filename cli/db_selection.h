#pragma once

#include <jansson.h>

#include "cli/cli.h"

/* Appends to `trials` those that the line's template, key=value words, --arch and --winners ask
 * for. To find none is an error. The database is closed again before anything is written, so that
 * a slow reader of the output holds up no tuner. */
kgen_status cli_select_trials(const cli_line *line, const char *database, bool only_comparable,
                              json_t *trials);
