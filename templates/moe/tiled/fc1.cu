// The first product and the activation, on rows that are gathered from x.
#include "activation.cuh"
#include "block.cuh"

using namespace moe;

KGEN_KERNEL moe_tiled_fc1(const Element *x, const void *fc1_weight, const Scale *fc1_scale,
                          const u8 *fc1_zero_point, const Element *fc1_bias, const u32 *row_tokens,
                          const RowTile *tiles, const u32 *tile_count, Element *h, u32 hidden,
                          u32 inter, float alpha, float beta, float limit) {
    wait_for_previous_kernel();
    let_next_kernel_start();
    tiled::Block<FC1_TILE_N, FC1_TILE_K, FC1_STAGES, TILED_FC1_WAVES_DOWN, TILED_FC1_UNIT> block;
    if (!block.find_tile(tiles, *tile_count))
        return;

    u32 n = inter * lines_in_column;
    const u32 *tokens = row_tokens + block.tile.first;
    block.multiply(
        x, [=](u32 row) { return tokens[row]; },
        Weights{static_cast<const u8 *>(fc1_weight), fc1_scale, fc1_zero_point, n, hidden},
        [=](u32 line) { return fc1_row(line, inter); });

    const Element *bias = fc1_bias ? fc1_bias + u64(block.tile.expert) * n : nullptr;
    Activation activation = {alpha, beta, limit};
    block.store<lines_in_column>(h, n, [&](u32 line) {
        Packed<float, 8> biases = fc1_biases<8>(bias, line, inter);
        return [=](const Packed<float, 8> &sums) {
            return activation(floats_from<8>([&](int i) { return sums[i] + biases[i]; }));
        };
    });
}
