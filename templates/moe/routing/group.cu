// Sorts the pairs that route.cu has made.
#include "sort.cuh"

using namespace moe;

KGEN_KERNEL moe_group(const u16 *pair_experts, u32 *pair_rows, u32 *row_tokens, RowTile *tiles,
                      u32 *tile_count, u32 tokens, u32 experts, u32 top_k, u32 tile_m,
                      u32 tile_granule, u32 most_tiles) {
    wait_for_previous_kernel();
    let_next_kernel_start();
    Sorter{pair_experts, pair_rows, row_tokens, tiles,        tile_count, tokens,
           experts,      top_k,     tile_m,     tile_granule, most_tiles}
        .sort();
}
