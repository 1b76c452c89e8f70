/* From the key=value words of a command line, and its workload, to problems. */
#pragma once

#include "cli/cli.h"

enum { CLI_MAX_COMBINATIONS = 4096, CLI_MAX_PROBLEMS = 1 << 16 };

typedef struct {
    kg_settings *items;
    int count;
    int combinations; /* of the values given; they may repeat a problem, or differ in a scalar */
} cli_problems;

/* Every combination of the values in key=v1,v2. One that lacks a required argument is laid over
 * each of `defaults`. With --workload, each is joined instead to the rows that agree with it, and
 * frequent problems come first. There is at least one. The params of --variant are set as given. */
kgen_status cli_expand_problems(const cli_line *line, const kg_template *t, const kg_target *target,
                                const kg_shapes *defaults, cli_problems *problems);

/* For commands that take exactly one. */
kgen_status cli_one_problem(const cli_line *line, const kg_template *t, const kg_target *target,
                            kg_settings *problem);

/* The shapes to tune or time when none is given: small ones on the CPU target. */
const kg_shapes *cli_default_shapes(const kg_template *t, const kg_target *target);

/* Dims, then options, leaving out those that were not given. */
const char *cli_problem_text(const kg_template *t, const kg_settings *problem,
                             kg_settings_text *out);
