/* The stages that a check has not run: more tasks to reach them, or why nothing can. */
#pragma once

#include "cli/tasks.h"

/* Adds, for each such stage that can run here, a task with one variant that has it. Unless the line
 * chooses the problems or the params, one of the template's large shapes may be shrunk for it. */
kgen_status cli_reach_other_stages(const cli_line *line, const kg_target *target, cli_tasks *tasks);

/* Prints a result for each stage that was skipped all the same. */
kgen_status cli_show_skipped_stages(const cli_line *line, const kg_target *target,
                                    const cli_tasks *tasks);
