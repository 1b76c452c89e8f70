// wgmma takes only one operand from registers. So in a block format, a is widened once, ahead of
// the product, with its elements in the order that b's have in the registers.
#include "run.cuh"

using namespace gemm;

KGEN_KERNEL gemm_widen_a(const u8 *a, const u8 *a_scale, Chunk *wide_a, u32 m, u32 k) {
    // The spare chunk puts a wave's rounds in different banks.
    __shared__ Chunk rounds[KGEN_THREADS / round_runs][run_pairs + 1];
    u32 row_runs = ((k - 1) / (round_runs * run_elements) + 1) * round_runs;
    u32 first = blockIdx.x * KGEN_THREADS, index = first + threadIdx.x, runs = m * row_runs;
    wait_for_previous_kernel();
    let_next_kernel_start();

    A operand = {a, a_scale, m, k};
    Run<A> run;
    u32 row = index / row_runs, at = index % row_runs;
#pragma unroll
    for (int i = 0; i < run.chunk_count; i++)
        run.chunks[i] = operand.load_chunk(row, at * run.chunk_count + i);
#pragma unroll
    for (int i = 0; i < run.block_count; i++)
        run.scales[i] = operand.load_scale(row, at * run.block_count + i);
#pragma unroll
    for (int i = 0; i < run_pairs; i++)
        rounds[threadIdx.x / round_runs][i].items[threadIdx.x % round_runs] = run.pair(i);
    __syncthreads();
    constexpr u32 run_chunks = run_pairs / round_runs;
#pragma unroll
    for (u32 i = 0; i < run_chunks; i++) {
        u32 chunk = i * KGEN_THREADS + threadIdx.x;
        if (first + chunk / run_chunks < runs)
            wide_a[u64(first) * run_chunks + chunk] = rounds[chunk / run_pairs][chunk % run_pairs];
    }
}
