/* The plans of recent shapes. Thread-safe, and bounded: a full set drops its oldest. */
#pragma once

#include <pthread.h>

#include "runtime/plan.h"

enum { KG_CACHE_SETS = 512, KG_CACHE_WAYS = 8 };

typedef struct {
    pthread_mutex_t lock;
    struct kg_cached_plan *sets[KG_CACHE_SETS][KG_CACHE_WAYS];
} kg_plan_cache;

/* The cache must start zeroed. */
void kg_plan_cache_init(kg_plan_cache *cache);
void kg_plan_cache_destroy(kg_plan_cache *cache);

/* A new reference, or NULL. */
kgen_plan *kg_plan_cache_find(kg_plan_cache *cache, const int64_t *dims, size_t count);

/* Takes a reference of its own. If memory runs out, the plan is just not remembered. */
void kg_plan_cache_add(kg_plan_cache *cache, const int64_t *dims, size_t count, kgen_plan *plan);
