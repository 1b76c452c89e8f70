/* Results on standard output, as a table or as JSON lines. */
#pragma once

#include <jansson.h>

#include "backend/device.h"
#include "db/db.h"
#include "gen/settings.h"

/* Rows of cells apart by tabs. The first row is the heading. */
typedef struct {
    kg_arena *arena;
    struct cli_row *first, *last;
} cli_table;

KG_PRINTF(2) kgen_status cli_table_add(cli_table *table, const char *format, ...);

/* Prints nothing if there is only a heading. */
void cli_table_print(const cli_table *table);

/* Prints the object as a line, and frees it. NULL stands for a failure to make it. */
kgen_status cli_print_json(json_t *object);

/* A result, with the members of `extra`, which they free. */
json_t *cli_record_json(const kg_record *record, json_t *extra);
kgen_status cli_print_record(const kg_record *record, json_t *extra);

/* A space, and the word as a shell would have to be given it. */
void cli_print_shell_word(FILE *out, const char *word);

json_t *cli_settings_json(const kg_template *t, const kg_settings *settings, kg_slots slots);

/* JSON's null unless the value is above 0. */
json_t *cli_json_positive(double value);

/* The least time that the device's memory and matrix units allow, over `time_us`; 0 if unknown. */
double cli_roofline_share(const kg_template *t, const kg_settings *problem, const kg_device *device,
                          double time_us);

typedef struct {
    char text[32];
} cli_figure;

/* "-" unless the value is above 0. */
cli_figure cli_figure_of(double value, int decimals, const char *unit);
