/* One block of the CPU target: its threads are fibers that meet at wave operations and barriers.
 *
 * Each wave runs as far as it can before the next one starts, which is the order least kind to a
 * missing barrier. A seed shuffles the waves and their lanes anew after each barrier. */
#pragma once

#include "base/code.h"
#include "templates/kgen/cpu_abi.h"

typedef struct kg_cpu_block kg_cpu_block;

typedef struct {
    kgen_cpu_entry *entry;
    void **args;
    const kg_geometry *geometry;
    int lanes;
    uint64_t seed;
    kgen_cpu_own_shared *own_shared; /* NULL if the kernel has none */
} kg_cpu_launch;

kgen_status kg_cpu_block_create(const kg_cpu_launch *launch, kg_cpu_block **out);
void kg_cpu_block_free(kg_cpu_block *block);

/* What the kernel sees. The caller sets the block's index, rank and shared memory. */
kgen_cpu_block *kg_cpu_block_view(kg_cpu_block *block);

/* Runs until all threads have returned, after which it starts afresh, or until all wait at a
 * cluster barrier, which the next call passes. It must stay on one system thread. */
kgen_status kg_cpu_block_run(kg_cpu_block *block, bool *finished);
