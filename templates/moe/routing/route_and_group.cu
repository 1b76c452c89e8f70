// One block does the work of route.cu and group.cu, for a small batch.
#include "router.cuh"
#include "sort.cuh"

using namespace moe;

KGEN_KERNEL moe_route_and_group(const DTYPE_T *router_logits, const DTYPE_T *router_weights,
                                u16 *pair_experts, float *pair_weights, u32 *pair_rows,
                                u32 *row_tokens, RowTile *tiles, u32 *tile_count, u32 tokens,
                                u32 experts, u32 top_k, u32 tile_m, u32 tile_granule,
                                u32 most_tiles) {
    wait_for_previous_kernel();
    let_next_kernel_start();
    u16 *chosen = &dynamic_shared<u16>();
    Router router = {router_logits, router_weights, experts, top_k};
    for (u32 token = threadIdx.x / wave_size; token < tokens; token += KGEN_THREADS / wave_size)
        router.route(token, [&](u32 slot, u32 expert, float weight) {
            u32 pair = token * top_k + slot;
            chosen[pair] = pair_experts[pair] = u16(expert);
            pair_weights[pair] = weight;
        });
    Sorter{chosen,  pair_rows, row_tokens, tiles,        tile_count, tokens,
           experts, top_k,     tile_m,     tile_granule, most_tiles}
        .sort();
}
