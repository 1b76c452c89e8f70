/* What each setting of a family's groups adds to the time of its fastest variant. Stages' times
 * about add up, so two trials that differ in one group compare two settings, whatever the rest. */
#pragma once

#include "tuner/families.h"
#include "tuner/search_ledger.h"

typedef struct kg_family_trial {
    const kg_entry *entry;
    kg_member member;
    struct kg_family_trial *next;
} kg_family_trial;

typedef struct {
    double extra;    /* INFINITY if it fails; NaN if the trials do not tell */
    bool is_awaited; /* a trial with it has not been reported */
} kg_share;

typedef struct {
    const kg_family *family;
    kg_family_trial *trials; /* the latest first */
    const kg_family_trial *fastest;
    kg_share *of[KG_MAX_STAGES];
} kg_shares;

kgen_status kg_shares_open(kg_arena *arena, const kg_family *family, kg_shares *shares);

/* Works out the fastest trial and every share anew. */
void kg_shares_solve(kg_shares *shares);

/* An untried mix of tried settings, which needs no compiling: one that should beat the fastest, or
 * that tells which settings made another trial fast. */
bool kg_shares_mix(const kg_shares *shares, const kg_ledger *tried, kg_point *point);
