// The cluster path: SPLIT blocks each filter a part of a row and pass their candidates to the
// first, which selects.
#include "candidates.cuh"

// The first block may still be appending its own: the counter keeps them apart.
__device__ inline void hand_over(Shared &from, Shared &to) {
    u32 count = from.candidate_count, mine = (count + BLOCK - 1 - threadIdx.x) / BLOCK;
    u32 start = reserve(&to.candidate_count, mine);
    if (count <= CAPACITY && start + mine <= CAPACITY)
        for (u32 i = 0; i < mine; i++)
            to.list()[start + i] = from.list()[i * BLOCK + threadIdx.x];
}

KGEN_KERNEL topk_cluster(const Score *scores, const i32 *lengths, const i32 *page_table,
                         i32 *indices, i32 *slots, Score *values, int cols, int k, int page_size,
                         int pages) {
    Shared &shared = dynamic_shared<Shared>();
    u32 row_index = blockIdx.x / SPLIT, part = blockIdx.x % SPLIT;
    forget_candidates(shared);
    cluster_arrive();
    __syncthreads();
    wait_for_previous_kernel();
    let_next_kernel_start();
    Row row(scores, lengths, row_index, cols);
    Output out = {indices, slots, values, page_table, page_size, pages, row_index, u32(k)};
    bool is_short = row.length <= out.k;
    if (!is_short)
        filter(shared, row, out.k, part, SPLIT);
    __syncthreads();
    cluster_wait(); // the first block has started, and has cleared its counter
    if (part > 0)
        hand_over(shared, cluster_shared<Shared>(0));
    cluster_arrive();
    cluster_wait();
    if (part == 0 && is_short)
        out.write_whole(row);
    else if (part == 0)
        select_from_candidates(shared, row, out);
}
