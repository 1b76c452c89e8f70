// The copy engine cannot gather, so each token is copied to its rows first. They borrow the room of
// the results.
#include "order.cuh"

using namespace moe;

__device__ __forceinline__ Chunk chunk_of(const u16 *row, u32 chunk) {
    if constexpr (is_float)
        return load_once(reinterpret_cast<const Chunk *>(row) + chunk);
    Vector<u16, 8> values;
#pragma unroll
    for (u32 i = 0; i < 8; i++)
        values.items[i] = row[sm90::column_at(8 * chunk) + sm90::column_at(i)];
    return bit_cast<Chunk>(values);
}

KGEN_KERNEL moe_hopper_gather(const u16 *x, const u32 *pair_rows, Chunk *results, u32 hidden,
                              u32 top_k) {
    wait_for_previous_kernel();
    let_next_kernel_start();
    u32 token = blockIdx.x, chunk = blockIdx.y * KGEN_THREADS + threadIdx.x, chunks = hidden / 8;
    if (chunk >= chunks)
        return;
    Chunk values = chunk_of(x + u64(token) * hidden, chunk);
    constexpr u32 held = 8;
    for (u32 first = 0; first < top_k; first += held) {
        u32 rows[held];
#pragma unroll
        for (u32 i = 0; i < held; i++)
            rows[i] = pair_rows[token * top_k + min(first + i, top_k - 1)];
#pragma unroll
        for (u32 i = 0; i < held; i++)
            if (first + i < top_k)
                results[u64(rows[i]) * chunks + chunk] = values;
    }
}
