// The first product and the activation, for tiles of a few rows that are gathered from x.
#include "first.cuh"
#include "share.cuh"

using namespace moe;

using First = few::First<FEW_HIDDEN, FEW_INTER, FC1_TILE_N>;

KGEN_KERNEL moe_skinny_fc1(const Element *x, const void *fc1_weight, const Scale *fc1_scale,
                           const u8 *fc1_zero_point, const Element *fc1_bias, const u32 *row_tokens,
                           const RowTile *tiles, const u32 *tile_count, Element *h, float alpha,
                           float beta, float limit) {
    wait_for_previous_kernel();
    Weights all = {static_cast<const u8 *>(fc1_weight), fc1_scale, fc1_zero_point, First::n,
                   First::k};
    few::multiply_share<FC1_TILE_N, FC1_STAGES, FC1_STAGED>(
        First{all, fc1_bias, {alpha, beta, limit}, h}, tiles, tile_count,
        [&](u32 row) { return x + u64(row_tokens[row]) * First::k; });
}
