/* Picks that need no times: the favourites of the domain's guess, and values that were tried least.
 * Only the seed and the claims so far decide them. */
#pragma once

#include "tuner/search_ledger.h"

typedef struct {
    const kg_ledger *ledger;
    kg_entry **ranking; /* the listed entries: the best guesses first, then those with none */
    int first_unclaimed, guessed;
    int uses[KG_MAX_PARAMS][KG_MAX_VALUES], claims_counted;
    int picks;
} kg_opening;

kgen_status kg_opening_open(kg_arena *arena, const kg_ledger *ledger, kg_opening *opening);

/* For after the ledger was reindexed. */
void kg_opening_recount(kg_opening *opening);

/* These give an unclaimed entry, or NULL when no listed one is left. */

/* Favourites that differ from one another, from an ever wider front. Every third is novel. */
const kg_entry *kg_opening_pick(kg_opening *opening);

/* The one whose values were tried least. */
const kg_entry *kg_opening_novel(kg_opening *opening);

/* The first in the ranking. */
const kg_entry *kg_opening_favourite(kg_opening *opening);
