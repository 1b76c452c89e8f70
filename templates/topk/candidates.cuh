// From a filtered row to its exact k best, whether or not the filter's guess was good.
#pragma once

#include "filter.cuh"
#include "select.cuh"

static_assert(CAPACITY % BLOCK == 0, "threads share the candidates evenly");

struct HeldCandidates {
    u32 keys[CAPACITY / BLOCK], columns[CAPACITY / BLOCK];

    __device__ explicit HeldCandidates(Shared &shared) {
        u32 count = shared.candidate_count;
#pragma unroll
        for (int n = 0; n < CAPACITY / BLOCK; n++) {
            u32 at = n * BLOCK + threadIdx.x;
            Item listed = shared.list()[at];
            keys[n] = at < count ? key_of(bit_cast<float>(listed.key)) : no_key;
            columns[n] = listed.column;
        }
    }

    template <typename Visit>
    __device__ void for_each(Visit visit) const {
#pragma unroll
        for (int n = 0; n < CAPACITY / BLOCK; n++)
            visit(Item{columns[n], keys[n]});
    }
};

__device__ inline void forget_candidates(Shared &shared) {
    if (threadIdx.x == 0)
        shared.candidate_count = 0;
}

__device__ inline bool is_usable(u32 count, u32 k) {
    return count >= k && count <= CAPACITY;
}

// After a miss, a better sample nearly always lands.
__device__ inline void filter_again(Shared &shared, const Row &row, u32 k) {
    __syncthreads();
    forget_candidates(shared);
    ScatteredSample sample(row);
    Cut cut = guess_cut(shared, row, sample, k);
    keep_part(shared, row, cut, Tile(row, 0, row.vectors), row.vectors);
    keep_edge(shared, row, cut);
    __syncthreads();
}

// The whole row has been filtered once, and a barrier has followed.
__device__ inline void select_from_candidates(Shared &shared, const Row &row, const Output &out) {
    if (__builtin_expect(!is_usable(shared.candidate_count, out.k), false)) {
        filter_again(shared, row, out.k);
        if (!is_usable(shared.candidate_count, out.k))
            return select(shared, RowInMemory{row}, row, out);
    }
    select(shared, HeldCandidates(shared), row, out);
}
