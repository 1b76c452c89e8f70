/* Workloads: a table with a column for each argument, or the runtime's log of shapes. */
#pragma once

#include "gen/settings.h"

/* Leaves nothing given: no slot, and NaN for each scalar. */
void cli_arguments_clear(kg_settings *arguments);

/* `row` has only what its cells give. */
typedef kgen_status cli_workload_visit(const kg_settings *row, uint64_t count, void *context);

/* Visits the template's rows. What it ignores, it reports on standard error. */
kgen_status cli_workload_read(const char *path, const kg_template *t, cli_workload_visit *visit,
                              void *context);

/* The built-ins that the file's `template` column names, then NULL. There is at least one. */
kgen_status cli_workload_builtins(kg_arena *arena, const char *path, const char *const **names);
