// The second stage of the path that splits a row without clusters: one block joins the parts'
// candidates and selects.
#include "candidates.cuh"

static_assert(SPLIT <= wave_size && BLOCK % SPLIT == 0, "a lane and a team for each part");

__device__ inline void join_parts(Shared &shared, const Item *lists, const u32 *counts) {
    constexpr u32 team = BLOCK / SPLIT;
    u32 part = threadIdx.x / team;
    u32 lane_count = lane() < SPLIT ? counts[lane()] : 0;
    u32 lane_end = wave_inclusive_sum(lane_count);
    u32 total = wave_read(lane_end, SPLIT - 1), count = wave_read(lane_count, part);
    Item *joined = shared.list() + wave_read(lane_end, part) - count;
    if (threadIdx.x == 0)
        shared.candidate_count = total;
    if (total <= CAPACITY)
#pragma unroll 8
        for (u32 at = threadIdx.x % team; at < count; at += team)
            joined[at] = lists[part * CAPACITY + at];
    __syncthreads();
}

KGEN_KERNEL topk_parts_merge(const Score *scores, const i32 *lengths, const i32 *page_table,
                             i32 *indices, i32 *slots, Score *values, const Item *part_lists,
                             const u32 *part_counts, int cols, int k, int page_size, int pages) {
    Shared &shared = dynamic_shared<Shared>();
    wait_for_previous_kernel();
    let_next_kernel_start();
    Row row(scores, lengths, blockIdx.x, cols);
    Output out = {indices, slots, values, page_table, page_size, pages, blockIdx.x, u32(k)};
    if (row.length <= out.k)
        return out.write_whole(row);
    u64 first_part = u64(blockIdx.x) * SPLIT;
    join_parts(shared, part_lists + first_part * CAPACITY, part_counts + first_part);
    select_from_candidates(shared, row, out);
}
