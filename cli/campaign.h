/* What tune and check share: templates, their problems, workers, and progress on standard error. */
#pragma once

#include "cli/devices.h"
#include "cli/output.h"
#include "cli/problems.h"
#include "tuner/tune.h"

/* One problem's result. */
typedef struct {
    const cli_line *line;
    const kg_template *t;
    const kg_device *device;
    const kg_settings *problem;
    const char *problem_text;
    kg_tally tally;
    cli_table *table;
    bool is_stored_winner;
    const char *for_stage; /* if it was checked to reach that one */
} cli_result;

typedef struct {
    double start; /* on kg_now's clock */
    cli_devices devices;
    bool is_tuning;
    bool may_skip; /* a template's later shapes, once its share of the budget is spent */
    double budget; /* seconds for all problems together */
    int trials;    /* for each */
    const char *heading;
    kgen_status (*show)(const cli_result *result);
} cli_campaign;

/* Runs the named templates, or every built-in, and prints the table. Counts the problems that
 * failed: when tuning, those with no winner; when checking, those with any failed variant. */
kgen_status cli_run_campaign(const cli_line *line, const cli_campaign *campaign, int *failed);
