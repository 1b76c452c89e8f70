/* Estimates where stages are tuned apart. The model adds up the stages, so one compiled variant
 * judges a setting of every group, and the best of each are joined at the end. */
#pragma once

#include "tuner/families.h"
#include "tuner/footprint.h"

typedef struct kg_family_bests kg_family_bests;

/* Set the first three, and zero the rest. */
typedef struct {
    const kg_template *t;
    const kg_target *target;
    const kg_settings *problem;
    kg_arena *arena;
    kg_families families;
    kg_family_bests *bests;
    kg_footprint *scratch;
} kg_stage_estimates;

/* Lists the variants to rank: each group's best on paper together, then their second best, and so
 * on. If the stages are not independent, it is just the space. */
kgen_status kg_stage_estimates_open(kg_arena *arena, kg_stage_estimates *e, uint64_t seed,
                                    kg_space *space);

/* Takes in a compiled variant. A setting whose stages spill counts for nothing. */
kgen_status kg_stage_estimates_note(kg_stage_estimates *e, const kg_settings *variant,
                                    const kg_footprint *footprint);

/* The fastest mix of the settings that were noted. False if there is none. */
bool kg_stage_estimates_join(const kg_stage_estimates *e, kg_point *point);
