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
            visit(Item{keys[n], columns[n]});
    }
};

__device__ inline void forget_candidates(Shared &shared) {
    if (threadIdx.x == 0)
        shared.candidate_count = 0;
}

__device__ inline bool is_usable(u32 count, u32 k) {
    return count >= k && count <= CAPACITY;
}

// Neighbouring scores that move together make a sample less telling than its size says. A miss
// shows by how much, so a corrected aim nearly always lands. After that the guessing ends.
// It is kept out of line so that it takes no registers from the usual case.
__device__ __noinline__ void recover_from_miss(Row row, Output out) {
    constexpr int retries = 2;
    Shared &shared = dynamic_shared<Shared>();
    float aim = first_aim(row, out.k);
#pragma unroll 1
    for (int retry = 0; retry < retries; retry++) {
        float wanted = 0.5f * float(out.k + CAPACITY);
        aim *= fminf(quick_divide(wanted, float(shared.candidate_count + 1)), 4.0f);
        __syncthreads();
        forget_candidates(shared);
        __syncthreads();
        filter(shared, row, aim, 0, 1);
        __syncthreads();
        if (is_usable(shared.candidate_count, out.k))
            return select(shared, HeldCandidates(shared), row, out);
    }
    select(shared, RowInMemory{row}, row, out);
}

// The whole row has been filtered at the first aim, and a barrier has followed.
__device__ inline void select_from_candidates(Shared &shared, const Row &row, const Output &out) {
    if (is_usable(shared.candidate_count, out.k))
        select(shared, HeldCandidates(shared), row, out);
    else
        recover_from_miss(row, out);
}
