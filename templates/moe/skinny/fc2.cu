// The second product, from a tile of a few rows of h to the same rows of results.
#include "groups.cuh"
#include "product.cuh"

using namespace moe;

constexpr u32 hidden = FEW_HIDDEN, inter = FEW_INTER;

KGEN_KERNEL moe_skinny_fc2(const Element *h, const void *fc2_weight, const Scale *fc2_scale,
                           const u8 *fc2_zero_point, const RowTile *tiles, Element *results) {
    // fc1 lets this start only after its own wait, so all but h is ready.
    RowTile tile = tiles[blockIdx.y];
    if (tile.rows == 0)
        return;
    Weights all = {static_cast<const u8 *>(fc2_weight), fc2_scale, fc2_zero_point, hidden, inter};
    u32 first = blockIdx.x * FC2_TILE_N, lines = hidden - first;
    few::Product<TILE_M, FC2_TILE_N, FC2_STAGES, FC2_STAGED, inter> product(
        all, lines, [&](u32 r) { return few::Line<inter>(all, tile.expert, first + r); });
    product.multiply([] { wait_for_previous_kernel(); }, tile.rows,
                     [&](u32 row) { return h + u64(tile.first + row) * inter; });

    product.finish(tile.rows, [&](u32 row, u32 line, const Packed<float, 4> &sums) {
        using Run = Vector<u32, sizeof(Element)>;
        if (line < lines)
            *reinterpret_cast<Run *>(results + u64(tile.first + row) * hidden + first + line) =
                bit_cast<Run>(rounded<Element>(sums));
    });
}
