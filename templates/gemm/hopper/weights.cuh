// A thread's rows of b in a block format. They go from the L2 straight to its registers.
#pragma once

#include "run.cuh"
#include "tiles.cuh"

namespace gemm {

class Weights {
    struct Round {
        Run<B> runs[bands][2];
    };

    // Rounds of scales in a sector of memory, and how far ahead they are fetched.
    static constexpr u32 sector_rounds = B::has_shuffled_scales ? 2 : block_size / 4, lead = 16;

    B b;
    u32 col, round;
    Round coming;

    // A row beyond the last repeats it, and its sums are dropped.
    template <typename Visit>
    __device__ __forceinline__ void for_each_row(Visit visit) {
#pragma unroll
        for (int i = 0; i < 2 * bands; i++)
            visit(coming.runs[i / 2][i % 2],
                  min(col + i / 2 * band_rows + Sums<TILE_M>::row(i % 2 * 2), b.rows - 1));
    }

    __device__ __forceinline__ void prefetch_scales(u32 of_round) {
        u32 block = (of_round * round_runs + threadIdx.x % round_runs) * Run<B>::block_count;
        if (block < b.blocks())
            for_each_row([&](Run<B> &, u32 row) { prefetch(b.scale_address(row, block)); });
    }

    __device__ __forceinline__ void load() {
        for_each_row([&](Run<B> &run, u32 row) {
            run.load(b, row, round * round_runs + threadIdx.x % round_runs);
        });
    }

  public:
    static constexpr int slabs = 2;
    static constexpr float gain = Run<A>::Widen::gain * Run<B>::Widen::gain;

    __device__ explicit Weights(const B &b) : b(b) {}

    __device__ __forceinline__ void open(u32 first_col, u32 first_round) {
        col = first_col, round = first_round;
        load();
#pragma unroll 1
        for (u32 ahead = sector_rounds; ahead <= lead; ahead += sector_rounds)
            prefetch_scales(round + ahead);
    }

    __device__ __forceinline__ Round next() {
        Round present = coming;
        round++;
        load();
        if (round % sector_rounds == 0)
            prefetch_scales(round + lead);
        return present;
    }

    static __device__ __forceinline__ void decode(const Round &codes, int band, int slab,
                                                  Fragment (&fragments)[slab_steps]) {
#pragma unroll
        for (int i = 0; i < 4 * slab_steps; i++)
            fragments[i / 4].words[i % 4] =
                codes.runs[band][i % 2].pair(slab * run_pairs / slabs + i / 2);
    }
};

} // namespace gemm
