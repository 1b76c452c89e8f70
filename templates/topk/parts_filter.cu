// The first stage of the path that splits a row without clusters: each of SPLIT blocks filters a
// part, and leaves its candidates in the workspace.
#include "candidates.cuh"

KGEN_KERNEL topk_parts_filter(const Score *scores, const i32 *lengths, Item *part_lists,
                              u32 *part_counts, int cols, int k) {
    Shared &shared = dynamic_shared<Shared>();
    forget_candidates(shared);
    __syncthreads();
    wait_for_previous_kernel();
    let_next_kernel_start();
    Row row(scores, lengths, blockIdx.x / SPLIT, cols);
    if (row.length <= u32(k))
        return;
    filter(shared, row, k, blockIdx.x % SPLIT, SPLIT);
    __syncthreads();

    u32 count = shared.candidate_count;
    if (threadIdx.x == 0)
        part_counts[blockIdx.x] = count;
    for (u32 at = threadIdx.x; at < count && count <= CAPACITY; at += BLOCK)
        part_lists[u64(blockIdx.x) * CAPACITY + at] = shared.list()[at];
}
