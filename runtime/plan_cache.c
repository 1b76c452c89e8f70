#include "runtime/plan_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

typedef struct kg_cached_plan {
    kgen_plan *plan;
    size_t count;
    int64_t dims[];
} entry;

static entry **set_of(kg_plan_cache *cache, const int64_t *dims, size_t count) {
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + (uint64_t)dims[i];
    return cache->sets[kg_random(&hash) % KG_CACHE_SETS];
}

static kgen_plan *share(kgen_plan *plan) {
    atomic_fetch_add_explicit(&plan->references, 1, memory_order_relaxed);
    return plan;
}

static void drop(entry *e) {
    if (e)
        kgen_plan_close(e->plan);
    free(e);
}

void kg_plan_cache_init(kg_plan_cache *cache) {
    pthread_mutex_init(&cache->lock, NULL);
}

void kg_plan_cache_destroy(kg_plan_cache *cache) {
    for (int set = 0; set < KG_CACHE_SETS; set++)
        for (int way = 0; way < KG_CACHE_WAYS; way++)
            drop(cache->sets[set][way]);
    pthread_mutex_destroy(&cache->lock);
}

static bool matches(const entry *e, const int64_t *dims, size_t count) {
    return e->count == count && (count == 0 || memcmp(e->dims, dims, count * sizeof *dims) == 0);
}

kgen_plan *kg_plan_cache_find(kg_plan_cache *cache, const int64_t *dims, size_t count) {
    entry **set = set_of(cache, dims, count);
    kgen_plan *plan = NULL;
    pthread_mutex_lock(&cache->lock);
    for (int way = 0; way < KG_CACHE_WAYS && set[way] && !plan; way++)
        if (matches(set[way], dims, count))
            plan = share(set[way]->plan);
    pthread_mutex_unlock(&cache->lock);
    return plan;
}

void kg_plan_cache_add(kg_plan_cache *cache, const int64_t *dims, size_t count, kgen_plan *plan) {
    entry *added = malloc(sizeof *added + count * sizeof *dims);
    if (!added)
        return;
    added->plan = share(plan);
    added->count = count;
    for (size_t i = 0; i < count; i++)
        added->dims[i] = dims[i];

    entry **set = set_of(cache, dims, count);
    pthread_mutex_lock(&cache->lock);
    entry *oldest = set[KG_CACHE_WAYS - 1];
    for (int way = KG_CACHE_WAYS - 1; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = added;
    pthread_mutex_unlock(&cache->lock);
    drop(oldest);
}
