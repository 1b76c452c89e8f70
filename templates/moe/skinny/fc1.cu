// The first product and the activation, for a tile of a few rows that are gathered from x.
#include "first.cuh"
#include "groups.cuh"

using namespace moe;

constexpr u32 hidden = FEW_HIDDEN, inter = FEW_INTER;

KGEN_KERNEL moe_skinny_fc1(const Element *x, const void *fc1_weight, const Scale *fc1_scale,
                           const u8 *fc1_zero_point, const Element *fc1_bias, const u32 *row_tokens,
                           const RowTile *tiles, Element *h, float alpha, float beta, float limit) {
    wait_for_previous_kernel();
    RowTile tile = tiles[blockIdx.y];
    if (tile.rows == 0)
        return;
    few::first_product<TILE_M>(
        {static_cast<const u8 *>(fc1_weight), fc1_scale, fc1_zero_point, inter * lines_in_column,
         hidden},
        fc1_bias, tile.expert, {alpha, beta, limit}, tile.rows,
        [&](u32 row) { return x + u64(row_tokens[tile.first + row]) * hidden; },
        h + u64(tile.first) * inter);
}
