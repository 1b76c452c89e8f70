#include "tuner/search_ledger.h"

#include <string.h>

#include "base/random.h"

uint64_t kg_point_hash(const kg_point *point) {
    uint64_t words[sizeof *point / sizeof(uint64_t)], hash = 0;
    memcpy(words, point, sizeof words);
    for (int i = 0; i < KG_COUNT(words); i++) {
        hash ^= words[i];
        hash = kg_random(&hash);
    }
    return hash;
}

/* The point's own, or the empty one where it would go. */
static int *bucket_of(const kg_ledger *l, const kg_point *point) {
    for (uint64_t at = kg_point_hash(point);; at++) {
        int *bucket = &l->buckets[at & l->bucket_mask];
        if (!*bucket || memcmp(&l->entries[*bucket - 1].point, point, sizeof *point) == 0)
            return bucket;
    }
}

static kg_entry *add(kg_ledger *l, const kg_point *point) {
    l->entries[l->count].point = *point;
    *bucket_of(l, point) = l->count + 1;
    return &l->entries[l->count++];
}

kgen_status kg_ledger_open(kg_arena *arena, const kg_domain *domain, uint64_t *random,
                           kg_ledger *l) {
    const kg_space *listed = &domain->listed;
    *l = (kg_ledger){.domain = domain, .capacity = listed->count + KG_LEDGER_MOST_UNLISTED};
    while (l->bucket_mask < 1.5 * l->capacity)
        l->bucket_mask = 2 * l->bucket_mask + 1;
    int *order;
    KG_NEW(arena, order, listed->count + 1);
    KG_NEW(arena, l->entries, l->capacity);
    KG_KEEP(l->claims, kg_arena_array(arena, (size_t)l->capacity, sizeof(void *)));
    KG_NEW(arena, l->buckets, l->bucket_mask + 1);
    kg_random_order(random, order, listed->count);
    for (int i = 0; i < listed->count; i++)
        add(l, &listed->points[order[i]]);
    return KGEN_OK;
}

kg_entry *kg_ledger_find(const kg_ledger *l, const kg_point *point) {
    int bucket = *bucket_of(l, point);
    return bucket ? &l->entries[bucket - 1] : NULL;
}

bool kg_ledger_claim(kg_ledger *l, const kg_point *point) {
    int bucket = *bucket_of(l, point);
    if (!bucket && l->count == l->capacity)
        return true;
    kg_entry *entry = bucket ? &l->entries[bucket - 1] : add(l, point);
    if (entry->is_claimed)
        return false;
    entry->is_claimed = true;
    l->claims[l->claim_count++] = entry;
    return true;
}

void kg_ledger_reindex(kg_ledger *l) {
    memset(l->buckets, 0, (l->bucket_mask + (size_t)1) * sizeof *l->buckets);
    l->claim_count = 0;
    for (int i = 0; i < l->count; i++) {
        *bucket_of(l, &l->entries[i].point) = i + 1;
        if (l->entries[i].is_claimed)
            l->claims[l->claim_count++] = &l->entries[i];
    }
}

kg_entry *kg_ledger_describe(const kg_ledger *l, kg_entry *entry) {
    if (!entry->is_described && l->domain->describe)
        entry->traits = l->domain->describe(l->domain->context, &entry->point);
    entry->is_described = true;
    return entry;
}
