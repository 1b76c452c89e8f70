// The second product, from rows of h to the same rows of results.
#include "product.cuh"

using namespace moe;

struct Shape {
    static constexpr int tile_n = FC2_TILE_N, tile_k = FC2_TILE_K, cluster = FC2_CLUSTER;
    static constexpr int stages = HOPPER_FC2_STAGES, rounds = HOPPER_FC2_ROUNDS;
    static constexpr int outbox_rows = HOPPER_FC2_OUTBOX_ROWS;
    static constexpr bool pairs_scales = HOPPER_FC2_PAIRS_SCALES;
    static constexpr int halves = 1, lines_in_column = 1;
    static constexpr bool feeds_product = false, gathers = false;
};

KGEN_KERNEL moe_hopper_fc2(const __grid_constant__ TensorMap h_boxes,
                           const __grid_constant__ TensorMap fc2_boxes, const Scale *fc2_scale,
                           const u8 *fc2_zero_point, const RowTile *tiles, u32 *tile_count,
                           Element *results, u32 hidden, u32 inter) {
    Weights weights = {nullptr, fc2_scale, fc2_zero_point, hidden, inter};
    // Adding -0 changes nothing, and so costs nothing.
    sm90::Product<Shape>{h_boxes,    fc2_boxes,      weights, tiles,
                         tile_count, tile_count + 2, results, {}}
        .run([](u32, u32) { return -0.0f; }, [](auto chunk, u32 j) { return chunk(j); });
}
