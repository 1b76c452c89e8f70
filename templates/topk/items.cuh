// The sets of items that a block selects from. Each thread visits its own share with for_each.
#pragma once

#include "row.cuh"

constexpr u32 nowhere = 0xffffffff;

// N vectors for each thread, in registers.
template <int N>
struct HeldVectors {
    u32 vectors[N];
    ScoreVector scores[N];
    u32 keys[N][VECTOR];
    u32 head;

    // `choose(slot)` gives a vector of the row, or anything past its last for none.
    template <typename Choose>
    __device__ void start_loading(const Row &row, Choose choose) {
        head = row.head;
#pragma unroll
        for (int n = 0; n < N; n++) {
            vectors[n] = choose(n * BLOCK + threadIdx.x);
            scores[n] =
                vectors[n] < row.vectors ? load_once(row.body() + vectors[n]) : ScoreVector{};
        }
    }

    __device__ void make_keys(const Row &row) {
#pragma unroll
        for (int n = 0; n < N; n++)
#pragma unroll
            for (int i = 0; i < VECTOR; i++)
                keys[n][i] =
                    key_of(to_float(scores[n].items[i])) | (vectors[n] < row.vectors ? 0 : no_key);
    }

    template <typename Visit>
    __device__ void for_each(Visit visit) const {
#pragma unroll
        for (int n = 0; n < N; n++)
#pragma unroll
            for (int i = 0; i < VECTOR; i++)
                visit(Item{head + vectors[n] * VECTOR + i, keys[n][i]});
    }
};

// A row of any length, read from memory at every visit: the slow way that always works.
struct RowInMemory {
    const Row &row;

    template <typename Visit>
    __device__ void for_each(Visit visit) const {
#pragma unroll 4
        for (u32 column = threadIdx.x; column < row.length; column += BLOCK)
            visit(row.item(column));
    }
};
