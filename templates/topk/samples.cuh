// Samples of a row, held in registers. Each takes one pick from each of many equal stretches.
#pragma once

#include "items.cuh"

// One of `count` things, from the given stretch. Where in it varies, so that a period in the data
// cannot line up with the picks.
template <u32 stretches>
__device__ inline u32 pick_from(u32 stretch, u32 count) {
    u32 begin = u32(u64(stretch) * count / stretches);
    u32 end = u32(u64(stretch + 1) * count / stretches);
    return begin < end ? begin + __umulhi(stretch * 0x9e3779b9, end - begin) : nowhere;
}

// Runs of 64 bytes, since memory delivers no less. Enough when neighbours are unrelated.
struct QuickSample : HeldVectors<SAMPLE> {
    static constexpr u32 run_vectors = 64 / sizeof(ScoreVector);
    static constexpr u32 runs = BLOCK * SAMPLE / run_vectors;

    __device__ static u32 size(const Row &row) {
        return min(row.vectors / run_vectors, runs) * run_vectors * VECTOR;
    }

    __device__ QuickSample(const Row &row, bool is_needed) {
        start_loading(row, [&](u32 slot) {
            u32 run = pick_from<runs>(slot / run_vectors, row.vectors / run_vectors);
            return is_needed && run != nowhere ? run * run_vectors + slot % run_vectors : nowhere;
        });
    }
};

// Single scores. They cost far more to fetch, but neighbours that move together do not fool them.
struct ScatteredSample {
    static constexpr int picks = 12;
    Item items[picks];

    __device__ static u32 size(const Row &row) { return min(row.length, u32(BLOCK * picks)); }

    __device__ explicit ScatteredSample(const Row &row) {
#pragma unroll
        for (int n = 0; n < picks; n++) {
            u32 column = pick_from<BLOCK * picks>(n * BLOCK + threadIdx.x, row.length);
            items[n] = row.item(column != nowhere ? column : 0);
            items[n].key |= column != nowhere ? 0 : no_key;
        }
    }

    template <typename Visit>
    __device__ void for_each(Visit visit) const {
#pragma unroll
        for (Item item : items)
            visit(item);
    }
};
