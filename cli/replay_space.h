/* A fully measured space, read from a CSV file. docs/search.md describes the format. */
#pragma once

#include "tuner/search_domain.h"

enum { CLI_REPLAY_MAX_ROWS = 1 << 20 };

typedef struct {
    const char *name;
    const char *texts[KG_MAX_VALUES]; /* each value, as it was first written */
    double numbers[KG_MAX_VALUES];    /* NaN for a word */
} cli_replay_param;

typedef struct {
    kg_domain domain; /* it holds no times */
    cli_replay_param params[KG_MAX_PARAMS];
    double *times_us; /* of each listed point; INFINITY for a failure */
} cli_replay_space;

/* The order of the rows has no effect on the result. */
kgen_status cli_replay_space_read(kg_arena *arena, const char *path, cli_replay_space **space);

/* Of a point that is listed. */
double cli_replay_time(const cli_replay_space *space, const kg_point *point);
