/* The files that `kgen db export` writes. */
#pragma once

#include <jansson.h>

#include "tuner/replace.h"

#define CLI_EXPORT_DIGITS JSON_REAL_PRECISION(6)

/* The context of each is a JSON array of the trials that kg_db_export gives. For the
 * last two they must be one problem's on one device. */
kg_writer cli_write_csv, cli_write_json, cli_write_json_lines, cli_write_t4, cli_write_replay;

/* "" if it is missing or no string. */
const char *cli_text_member(const json_t *object, const char *name);
