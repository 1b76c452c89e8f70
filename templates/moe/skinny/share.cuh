// A block's share of either product in the skinny path.
//
// A *piece* is a tile of rows times tile_n lines of its expert's weights. A block takes a run of
// pieces, so it seldom needs other activations, and it loads for one while it finishes the last.
#pragma once

#include "groups.cuh"
#include "product.cuh"

namespace moe::few {

// `Side` has the weights `all`, their n and k, start(product, expert, first_line) and
// put(expert, row, line, sums). The activations of a row are at row_at(row), and are read only
// after the previous kernel has ended.
template <int tile_n, int depth, bool is_staged, typename Side, typename RowAt>
__device__ __forceinline__ void multiply_share(const Side &side, const RowTile *tiles,
                                               const u32 *tile_count, RowAt row_at) {
    constexpr u32 across = (Side::n + tile_n - 1) / tile_n;
    // With no stated occupancy, the grid has a block for every piece that there can be.
    u32 piece = blockIdx.x, end = piece + 1;
    if constexpr (KGEN_OCCUPANCY > 0) {
        u32 pieces = *tile_count * across, each = pieces / gridDim.x, more = pieces % gridDim.x;
        piece = blockIdx.x * each + min(blockIdx.x, more);
        end = piece + each + (blockIdx.x < more);
        if (piece == end)
            return;
    }
    RowTile tile = tiles[piece / across];
    if (tile.rows == 0)
        return;

    Product<TILE_M, tile_n, depth, is_staged, Side::k> product(side.all);
    side.start(product, tile.expert, piece % across * tile_n);
    wait_for_previous_kernel();
    let_next_kernel_start();
#pragma unroll 1
    for (bool is_new = true;; is_new = piece % across == 0) {
        if (is_new)
            product.take_tokens(tile.rows, [&](u32 row) { return row_at(tile.first + row); });
        product.multiply();

        RowTile done = tile;
        u32 first_line = piece % across * tile_n;
        bool is_last = ++piece == end;
        if (!is_last) {
            if (piece % across == 0)
                tile = tiles[piece / across];
            side.start(product, tile.expert, piece % across * tile_n);
        }
        if constexpr (KGEN_OCCUPANCY > 0)
            __syncthreads();
        product.finish(done.rows, [&](u32 row, u32 line, const Packed<float, 4> &sums) {
            side.put(done.expert, done.first + row, first_line + line, sums);
        });
        if (is_last)
            return;
    }
}

} // namespace moe::few
