/* Looks for the untried point that the surrogate expects most of, without visiting the whole space.
 */
#pragma once

#include "tuner/search_surrogate.h"

enum { KG_GUIDE_SHORTLIST = 32, KG_GUIDE_SEEN = 1 << 12 };

typedef struct {
    kg_point point;
    double promise;
} kg_prospect;

typedef struct {
    const kg_ledger *ledger;
    kg_surrogate surrogate;
    uint64_t random;
    kg_prospect shortlist[KG_GUIDE_SHORTLIST + 1]; /* the most promising first */
    int shortlisted, next_listed;
    bool is_done_wandering;
    uint64_t seen[KG_GUIDE_SEEN]; /* hashes of points that this pick has considered */
} kg_guide;

kgen_status kg_guide_open(kg_arena *arena, const kg_ledger *ledger, uint64_t seed, kg_guide *guide);

/* At least one trial must have passed. False if it came upon no unclaimed point. */
bool kg_guide_pick(kg_guide *guide, kg_point *point);

/* Any unclaimed point of a space that is not listed whole. False once a long look finds none. */
bool kg_guide_wander(kg_guide *guide, kg_point *point);
