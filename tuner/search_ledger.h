/* The points that a search knows of, and what became of each. */
#pragma once

#include "tuner/search_domain.h"

/* A search remembers this many claims of points that its domain does not list. */
enum { KG_LEDGER_MOST_UNLISTED = 1 << 17 };

typedef struct {
    kg_point point;
    kg_traits traits;
    double time;
    bool is_described, is_claimed, is_reported;
} kg_entry;

typedef struct {
    const kg_domain *domain;
    kg_entry *entries; /* the listed ones, shuffled, then the unlisted ones that were claimed */
    int count, capacity;
    kg_entry **claims; /* in order */
    int claim_count;
    int *buckets; /* open addressing: 1 + an entry's position, or 0 */
    uint32_t bucket_mask;
} kg_ledger;

kgen_status kg_ledger_open(kg_arena *arena, const kg_domain *domain, uint64_t *random,
                           kg_ledger *ledger);

/* NULL unless it is listed or claimed. */
kg_entry *kg_ledger_find(const kg_ledger *ledger, const kg_point *point);

/* False if it was claimed before. */
bool kg_ledger_claim(kg_ledger *ledger, const kg_point *point);

/* For after the entries' points and claims were changed in place. */
void kg_ledger_reindex(kg_ledger *ledger);

/* Asks the domain for the entry's traits, once. Gives the entry back. */
kg_entry *kg_ledger_describe(const kg_ledger *ledger, kg_entry *entry);

uint64_t kg_point_hash(const kg_point *point);
