// The cluster path: SPLIT blocks each filter a part of a row into the first one's shared memory,
// and that block selects.
#include "candidates.cuh"

KGEN_KERNEL topk_cluster(const Score *scores, const i32 *lengths, const i32 *page_table,
                         i32 *indices, i32 *slots, Score *values, int cols, int k, int page_size,
                         int pages) {
    Shared &shared = dynamic_shared<Shared>();
    u32 row_index = blockIdx.x / SPLIT, part = blockIdx.x % SPLIT;
    if (EARLY == 1) let_next_kernel_start();
    forget_candidates(shared);
    cluster_arrive();
    cluster_wait();
    wait_for_previous_kernel();
    if (EARLY == 2) let_next_kernel_start();
    Row row(scores, lengths, row_index, cols);
    Output out = {indices, slots, values, page_table, page_size, pages, row_index, u32(k)};
    if (row.length <= out.k) {
        if (part == 0)
            out.write_whole(row);
        return;
    }
    filter(shared, cluster_shared<Shared>(0), row, first_aim(row, out.k), part, SPLIT);
    cluster_arrive();
    cluster_wait();
    if (part == 0)
        select_by_filter(shared, row, out, true);
}
