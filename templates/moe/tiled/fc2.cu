// The second product, from rows of h to the same rows of results.
#include "block.cuh"

using namespace moe;

KGEN_KERNEL moe_tiled_fc2(const Element *h, const void *fc2_weight, const Scale *fc2_scale,
                          const u8 *fc2_zero_point, const RowTile *tiles, const u32 *tile_count,
                          Element *results, u32 hidden, u32 inter) {
    wait_for_previous_kernel();
    let_next_kernel_start();
    tiled::Block<FC2_TILE_N, FC2_TILE_K, FC2_STAGES, TILED_FC2_WAVES_DOWN, TILED_FC2_UNIT> block;
    if (!block.find_tile(tiles, *tile_count))
        return;

    auto itself = [](auto value) { return value; };
    block.multiply(
        h + u64(block.tile.first) * inter, itself,
        Weights{static_cast<const u8 *>(fc2_weight), fc2_scale, fc2_zero_point, hidden, inter},
        itself);
    block.store<1>(results, hidden, [=](u32) { return itself; });
}
