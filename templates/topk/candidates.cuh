// From a filtered row to its exact k best, whether or not the filter's guess was good.
#pragma once

#include "filter.cuh"
#include "select.cuh"

static_assert(CAPACITY % BLOCK == 0, "threads share the candidates evenly");

struct HeldCandidates {
    Item items[CAPACITY / BLOCK];

    __device__ HeldCandidates(Shared &shared, u32 count) {
#pragma unroll
        for (int n = 0; n < CAPACITY / BLOCK; n++) {
            u32 at = n * BLOCK + threadIdx.x;
            Item listed = shared.list()[at];
            items[n] = {at < count ? key_of(bit_cast<float>(listed.key)) : no_key, listed.column};
        }
    }

    template <typename Visit>
    __device__ void for_each(Visit visit) const {
#pragma unroll
        for (Item item : items)
            visit(item);
    }
};

__device__ inline void forget_candidates(Shared &shared) {
    if (threadIdx.x == 0)
        shared.candidate_count = 0;
}

// Starts from an empty list, or from the candidates of the first aim if `is_filtered`.
//
// Neighbouring scores that move together make a sample less telling than its size says. A miss
// shows by how much, so a corrected aim nearly always lands. After that the guessing ends.
__device__ inline void select_by_filter(Shared &shared, const Row &row, const Output &out,
                                        bool is_filtered) {
    constexpr int attempts = 3;
    float aim = first_aim(row, out.k);
#pragma unroll 1
    for (int attempt = 0; attempt < attempts; attempt++) {
        if (attempt > 0 || !is_filtered) {
            filter(shared, shared, row, aim, 0, 1);
            __syncthreads();
        }
        u32 count = shared.candidate_count;
        if (count >= out.k && count <= CAPACITY)
            return select(shared, HeldCandidates(shared, count), row, out);
        aim *= fminf(quick_divide(0.5f * float(out.k + CAPACITY), float(count + 1)), 4.0f);
        __syncthreads();
        forget_candidates(shared);
        __syncthreads();
    }
    select(shared, RowInMemory{row}, row, out);
}
