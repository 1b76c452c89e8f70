// A block's tile and part of k, and what comes before and after its main loop.
#pragma once

#define KGEN_SKINNY_CLUSTER (SKINNY_CLUSTER > 1)
#include "../result.cuh"
#include "operands.cuh"

namespace gemm {

using Tile = skinny::Tile<TILE_M, TILE_N, SKINNY_WAVE_ROWS, TILE_K / unit_elements>;

template <int rows, typename Operand>
__device__ __forceinline__ void prefetch_units(const Operand &x, u32 first_row, u32 unit,
                                               u32 end_unit) {
    u32 chunk = unit * unit_chunks, end_row = unit < end_unit ? min(first_row + rows, x.rows) : 0;
#pragma unroll 1
    for (u32 row = first_row + threadIdx.x; row < end_row; row += KGEN_THREADS) {
        prefetch_chunks(reinterpret_cast<const Chunk *>(x.chunk_address(row, chunk)),
                        min(end_unit * unit_chunks, x.chunks()) - chunk);
        if constexpr (has_scales)
            prefetch(x.scale_address(row, unit * unit_blocks));
    }
}

struct Job {
    Slices slices;
    u32 part;
    Tile tile;

    // Each part of k starts at a multiple of `stride` units.
    __device__ Job(const A &a, const B &b, u32 split, u32 stride)
        : slices{a, b, blockIdx.y * TILE_M, blockIdx.x / split * TILE_N}, part(blockIdx.x % split),
          tile((a.k + unit_elements - 1) / unit_elements, part, split, stride) {}

    // Keeps the memory busy while the previous kernel ends. A few tiles fetch a for all.
    __device__ __forceinline__ void prefetch_rounds(u32 rounds) const {
        prefetch_units<TILE_N>(slices.b, slices.first_col, tile.first_unit,
                               min(tile.first_unit + rounds * Tile::round_units, tile.end_unit));
        if (rounds > 0 && slices.first_col % (32 * TILE_N) == 0)
            prefetch_units<TILE_M>(slices.a, slices.first_row, tile.first_unit, tile.end_unit);
    }

    template <typename MainLoop>
    __device__ __forceinline__ void run(const float *a_factor, const float *b_factor,
                                        const float *bias, DTYPE_T *c, float *partials,
                                        MainLoop main_loop) {
        u32 m = slices.a.rows, n = slices.b.rows, row = slices.first_row, col = slices.first_col;
        if (BIAS && threadIdx.x * 32 < min(n - col, u32(TILE_N)))
            prefetch(bias + col + threadIdx.x * 32);
        wait_for_previous_kernel();

        // Loaded now and used at the end, so that nothing waits for them.
        float factors[2] = {has_factors ? *a_factor : 1, has_factors ? *b_factor : 1};
        main_loop();
        Result result(c, factors, factors + 1, bias, m, n);
        tile.finish<SKINNY_CLUSTER>(m - row, [&](u32 i, u32 j, const Packed<float, 4> &four) {
            auto sums = floats_from<4>([&](int t) { return four[t] * sum_gain; });
            if (USES_PARTIALS)
                Partial(partials, part, m, n).put_run(row + i, col + j, sums);
            else
                result.put_run(row + i, col + j, sums);
        });
    }
};

} // namespace gemm
