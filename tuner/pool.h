/* Workers that compile. A job is one stage's source, and serves every variant that shares it. */
#pragma once

#include "tuner/attempt.h"
#include "tuner/process.h"

enum { KG_MAX_JOBS = 64 };

/* Set the first three, and zero the rest. */
typedef struct {
    const kg_template *t;
    kg_worker_setup setup;
    int size;

    kg_arena arena;
    struct kg_job *first, *last, *busy_with[KG_MAX_JOBS];
    int unfinished;
    kg_process workers[KG_MAX_JOBS];
} kg_pool;

kgen_status kg_pool_submit(kg_pool *pool, kg_attempt *attempt);

/* Whether its jobs are done. If they are, its outcome is set. */
bool kg_pool_collect(kg_attempt *attempt);

/* Keeps the workers busy for a moment, until one has news or `other` has. NULL is no other. */
kgen_status kg_pool_work(kg_pool *pool, const kg_process *other, bool *other_has_news);

/* Drops all jobs, the unfinished ones too. No earlier attempt may be collected afterwards. */
void kg_pool_clear(kg_pool *pool);

void kg_pool_close(kg_pool *pool);
