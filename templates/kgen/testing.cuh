// For the kernels that make test data and check results.
#pragma once

#include "kgen/faults.h"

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

// Random values are functions of a seed and an index, so the order of threads does not matter.
__device__ inline u64 random_bits(u64 seed, u64 index) {
    u64 bits = seed * 0xd1342543de82ef95 + (index + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// In [0, 1).
__device__ inline float random_uniform(u64 seed, u64 index) {
    return float(u32(random_bits(seed, index) >> 40)) * 0x1p-24f;
}

__device__ inline float random_normal(u64 seed, u64 index) {
    u64 bits = random_bits(seed, index);
    float radius = sqrtf(-2.0f * logf((float(u32(bits >> 40)) + 0.5f) * 0x1p-24f));
    return radius * __cosf(float(u32(bits) >> 8) * (6.2831853f * 0x1p-24f));
}

// Calls visit(i) for each i below count, spread over a one-dimensional grid.
template <typename Visit>
__device__ inline void for_each_in_grid(i64 count, Visit visit) {
    i64 threads = i64(gridDim.x) * blockDim.x;
    for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += threads)
        visit(i);
}

} // namespace kgen
