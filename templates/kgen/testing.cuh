// For the kernels that make test data and check results.
#pragma once

#include "kgen/faults.h"
#include "kgen/random.cuh"

namespace kgen {

using Faults = kgen_faults;

// Counts a fault unless `holds`. The first one keeps its message, and `at` to say where.
__device__ inline bool expect(Faults *faults, bool holds, const char *message, i64 at) {
    if (!holds && atomicAdd(&faults->count, 1ull) == 0) {
        faults->at = at;
        for (int i = 0; i + 1 < int(sizeof faults->message) && message[i]; i++)
            faults->message[i] = message[i];
    }
    return holds;
}

// Calls visit(i) for each i below count, spread over a one-dimensional grid.
template <typename Visit>
__device__ inline void for_each_in_grid(i64 count, Visit visit) {
    i64 threads = i64(gridDim.x) * blockDim.x;
    for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += threads)
        visit(i);
}

} // namespace kgen
