/* Different problems, and how often each was added. Scalars tell no two apart: the first stay. */
#pragma once

#include "gen/settings.h"

enum { CLI_SET_MAX_PROBLEMS = 1 << 20 };

/* It starts zeroed but for `t`. */
typedef struct {
    const kg_template *t;
    int count;
    void *tree;
    struct cli_member *latest;
    kg_arena arena;
} cli_problem_set;

/* The problem must be complete. */
kgen_status cli_problem_set_add(cli_problem_set *set, const kg_settings *problem, uint64_t times);

/* The `count` most frequent; among equals, in the order that they came. */
kgen_status cli_problem_set_list(cli_problem_set *set, const kg_target *target,
                                 kg_settings *problems, int count);

void cli_problem_set_free(cli_problem_set *set);
