// The register path: one block holds a whole row, and selects from it directly.
#include "select.cuh"

struct RowInRegisters {
    HeldVectors<LOADS> body;
    Item edge = {0, no_key};

    __device__ explicit RowInRegisters(const Row &row) {
        body.start_loading(row, [](u32 slot) { return slot; });
        if (row.has_edge())
            edge = row.item(row.edge_column());
        body.make_keys(row);
    }

    template <typename Visit>
    __device__ void for_each(Visit visit) const {
        body.for_each(visit);
        if (edge.key != no_key)
            visit(edge);
    }
};

template <typename Test>
__device__ inline void choose(Shared &shared, const RowInRegisters &items, Test test) {
    choose(shared, items.body, test);
    if (test(items.edge))
        append_one(shared, &shared.chosen_count, unlimited, items.edge);
}

KGEN_KERNEL topk_registers(const Score *scores, const i32 *lengths, const i32 *page_table,
                           i32 *indices, i32 *slots, Score *values, int cols, int k, int page_size,
                           int pages) {
    Shared &shared = dynamic_shared<Shared>();
    wait_for_previous_kernel();
    let_next_kernel_start();
    Row row(scores, lengths, blockIdx.x, cols);
    Output out = {indices, slots, values, page_table, page_size, pages, blockIdx.x, u32(k)};
    if (row.length <= out.k)
        out.write_whole(row);
    else if (ROW_FITS || row.vectors <= BLOCK * LOADS)
        select(shared, RowInRegisters(row), row, out);
    else
        select(shared, RowInMemory{row}, row, out);
}
