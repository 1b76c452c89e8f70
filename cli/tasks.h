/* The work of a tune or a check: a list of problems, of one template or several. */
#pragma once

#include "cli/problems.h"
#include "gen/space.h"
#include "tuner/tune.h"

typedef struct {
    const char *name; /* as it was given */
    kg_template *t;
    cli_problems problems;
    uint32_t stages_run; /* a bit for each */
} cli_subject;

typedef struct {
    cli_subject *subject;
    const kg_settings *problem;
    const char *binaries_by; /* of a stored winner that is to be checked, else NULL */
    const char *for_stage;   /* if it is there to reach that one */
    bool has_winner;
    kg_point winner;
} cli_task;

typedef struct {
    cli_subject *subjects;
    int subject_count;
    cli_task *items;
    int count;
} cli_tasks;

/* Reads the named templates, or every built-in, with their problems. All are read first, so that a
 * mistake in the last does not show after an hour's work. On failure they must still be freed. */
kgen_status cli_tasks_read(const cli_line *line, const kg_target *target, bool is_tuning,
                           cli_tasks *tasks);

/* Lists this shard's problems, which the command line alone decides. A template's problems that
 * have a winner of today's source come last, so that a run that is often cut off still ends. */
kgen_status cli_tasks_for_tuning(const cli_line *line, kg_db *db, const kg_device *device,
                                 cli_tasks *tasks);

/* Whether the line gives problems or params, in place of the template's own. */
bool cli_chooses_problems(const cli_line *line);

kgen_status cli_tasks_add(kg_arena *arena, cli_tasks *tasks, cli_task task);

/* Lists every problem, and unless the line chooses some, the stored winners. */
kgen_status cli_tasks_for_checking(const cli_line *line, kg_db *db, const kg_device *device,
                                   cli_tasks *tasks);

/* Keeps only the tasks whose winners have since proved wrong on another shape, and says so. */
kgen_status cli_tasks_keep_unseated(const char *database, const kg_device *device,
                                    cli_tasks *tasks);

void cli_tasks_free(cli_tasks *tasks);
