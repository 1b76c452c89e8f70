/* The variants of one problem that are worth trying: legal and preferred. */
#pragma once

#include "gen/point.h"

enum { KG_SPACE_MAX_POINTS = 1 << 14 };

typedef struct {
    kg_point *points;
    int count;
    bool is_whole;     /* else a seeded sample of a larger space */
    bool is_preferred; /* else no variant met the preferences */
} kg_space;

/* Params that `problem` has given stay fixed. Preferences are dropped if no variant meets
 * them. Memory and time are bounded however many combinations there are. */
kgen_status kg_space_build(kg_arena *arena, const kg_template *t, const kg_target *target,
                           const kg_settings *problem, uint64_t seed, kg_space *space);

/* The settings of some params, where others are of no concern. Each set has a bit for each. */
typedef struct {
    uint32_t params, others; /* nothing may read one of each; the problem gives the rest */
    uint32_t stages;         /* those to judge, which read none of the others */
    uint64_t seed;
    kg_space space; /* the caller sets is_preferred, and gives room for the most points */
    int visits;     /* it adds those that it spends */
} kg_listing;

/* The points are sorted. */
void kg_space_list(const kg_template *t, const kg_target *target, const kg_settings *problem,
                   kg_listing *listing);

/* Makes any point one of the space, listed or not. In their order, each param keeps its value if it
 * can, and else takes the nearest that it can. False if a short look finds none. */
bool kg_space_mend(const kg_template *t, const kg_target *target, const kg_settings *problem,
                   const kg_space *space, kg_point *point);

/* A legal variant that has this stage: preferred if it can be, and near the default. False if a
 * bounded look finds none. */
bool kg_space_reach(const kg_template *t, const kg_target *target, const kg_settings *problem,
                    const kg_stage *stage, kg_settings *variant);

enum { KG_SPACE_MAX_STARTS = 12 };

/* A word names a method, and defaults may depend on it. These are, for each word of each param, the
 * defaults that go with it, mended into the space. Gives their count. */
int kg_space_starts(const kg_template *t, const kg_target *target, const kg_settings *problem,
                    const kg_space *space, kg_point starts[KG_SPACE_MAX_STARTS]);
