/* What the trials so far say of the points that have not been tried. */
#pragma once

#include "tuner/search_features.h"

enum { KG_SURROGATE_LEADERS = 8 };

typedef struct {
    const kg_ledger *ledger;
    kg_features features;
    kg_gp *gp;
    kg_entry **passed; /* the trials with a time; the leaders are first, in order */
    int passed_count, reports_learnt;
    double best; /* the highest value that the process was given */
} kg_surrogate;

kgen_status kg_surrogate_open(kg_arena *arena, const kg_ledger *ledger, kg_surrogate *surrogate);

/* Takes in the ledger's claims and reports. At least one trial must have passed. */
void kg_surrogate_update(kg_surrogate *surrogate, uint64_t *random);

/* How much a trial of a described entry is worth. Only the order of these means anything. */
double kg_surrogate_promise(const kg_surrogate *surrogate, const kg_entry *entry);
