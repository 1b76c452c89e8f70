/* The variants of one problem that are worth trying: legal and preferred. */
#pragma once

#include "gen/settings.h"

/* A variant, as each param's position in its list of values. */
typedef struct {
    uint8_t choice[KG_MAX_PARAMS];
} kg_point;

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

kg_point kg_point_of(const kg_template *t, const kg_settings *variant);

kgen_status kg_point_variant(const kg_template *t, const kg_target *target,
                             const kg_settings *problem, const kg_point *point,
                             kg_settings *variant);
