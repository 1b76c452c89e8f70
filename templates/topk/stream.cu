// The streaming path: one block filters a row as it passes, then selects from the candidates.
#include "candidates.cuh"

KGEN_KERNEL topk_stream(const Score *scores, const i32 *lengths, const i32 *page_table,
                        i32 *indices, i32 *slots, Score *values, int cols, int k, int page_size,
                        int pages) {
    Shared &shared = dynamic_shared<Shared>();
    forget_candidates(shared);
    __syncthreads();
    wait_for_previous_kernel();
    let_next_kernel_start();
    Row row(scores, lengths, blockIdx.x, cols);
    Output out = {indices, slots, values, page_table, page_size, pages, blockIdx.x, u32(k)};
    if (row.length <= out.k)
        return out.write_whole(row);
    filter(shared, row, out.k, 0, 1);
    __syncthreads();
    select_from_candidates(shared, row, out);
}
