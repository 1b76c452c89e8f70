// The first product and the activation, on rows that it fetches from x or that gather.cu has made.
#include "activation.cuh"
#include "product.cuh"

using namespace moe;

struct Shape {
    static constexpr int tile_n = FC1_TILE_N, tile_k = FC1_TILE_K, cluster = FC1_CLUSTER;
    static constexpr int stages = HOPPER_FC1_STAGES, rounds = HOPPER_FC1_ROUNDS;
    static constexpr int outbox_rows = HOPPER_FC1_OUTBOX_ROWS;
    static constexpr bool pairs_scales = HOPPER_FC1_PAIRS_SCALES;
    static constexpr int halves = is_chunked ? 2 : 1, lines_in_column = moe::lines_in_column;
    static constexpr bool feeds_product = true, gathers = FC1_GATHERS;
};

// Rounding to f16 makes -inf of a very negative gate, whose activation would be NaN and not 0.
__device__ inline float finite_below(float gate) {
    constexpr bool is_at_risk = is_same<Element, f16> && ACTIVATION != ACTIVATION_IDENTITY;
    return is_at_risk ? max_or_nan(gate, -65504.0f) : gate;
}

KGEN_KERNEL moe_hopper_fc1(const __grid_constant__ TensorMap x_boxes,
                           const __grid_constant__ TensorMap fc1_boxes, const Scale *fc1_scale,
                           const u8 *fc1_zero_point, const Element *fc1_bias, const RowTile *tiles,
                           u32 *tile_count, const Chunk *x, const u32 *row_tokens, Element *h,
                           u32 hidden, u32 inter, float alpha, float beta, float limit) {
    using Product = sm90::Product<Shape>;
    u32 n = inter * lines_in_column;
    Activation activation = {alpha, beta, limit};
    Weights weights = {nullptr, fc1_scale, fc1_zero_point, n, hidden};
    Product{x_boxes, fc1_boxes, weights, tiles, tile_count, tile_count + 1, h, {x, row_tokens}}.run(
        [=](u32 expert, u32 line) {
            return fc1_bias ? to_float(fc1_bias[u64(expert) * n + fc1_row(line, inter)]) : 0.0f;
        },
        [=](auto chunk, u32 j) {
            constexpr bool is_split = Product::Feed::splits_bands;
            Vector<Chunk, lines_in_column> chunks;
#pragma unroll
            for (int i = 0; i < lines_in_column; i++)
                chunks.items[i] = chunk(is_split ? j + 4 * i : lines_in_column * j + i);
            auto sums = bit_cast<Packed<Element, 8 * lines_in_column>>(chunks);
            auto lines = floats_from<8 * lines_in_column>([&](int i) {
                float sum = sums[is_split ? i / 2 + i % 2 * 8 : i];
                return i % lines_in_column ? sum : finite_below(sum);
            });
            return bit_cast<Chunk>(rounded<Element>(activation(lines)));
        });
}
