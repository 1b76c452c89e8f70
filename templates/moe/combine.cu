// A thread makes a chunk of y: its token's results and their biases, weighted, in order of slots.
#include "kgen/memory.cuh"

using namespace kgen;

constexpr int N = sizeof(Chunk) / sizeof(DTYPE_T);
using Run = Packed<DTYPE_T, N>;

KGEN_KERNEL moe_combine(const Chunk *results, const Chunk *fc2_bias, const u32 *pair_rows,
                        const u16 *pair_experts, const float *pair_weights, Chunk *y, u32 hidden,
                        u32 top_k) {
    wait_for_previous_kernel();
    let_next_kernel_start();
    u32 token = blockIdx.x, chunk = blockIdx.y * KGEN_THREADS + threadIdx.x, chunks = hidden / N;
    if (chunk >= chunks)
        return;

    float sums[N] = {};
    for (u32 first = 0; first < top_k; first += COMBINE_HELD) {
        u32 rows[COMBINE_HELD], experts[COMBINE_HELD];
        float weights[COMBINE_HELD];
        Chunk values[COMBINE_HELD], biases[COMBINE_HELD] = {};
#pragma unroll
        for (u32 i = 0; i < COMBINE_HELD; i++) {
            u32 pair = token * top_k + min(first + i, top_k - 1);
            rows[i] = pair_rows[pair];
            experts[i] = pair_experts[pair];
            weights[i] = pair_weights[pair];
        }
#pragma unroll
        for (u32 i = 0; i < COMBINE_HELD; i++)
            values[i] = load_once(results + u64(rows[i]) * chunks + chunk);
        if (fc2_bias) {
#pragma unroll
            for (u32 i = 0; i < COMBINE_HELD; i++)
                biases[i] = fc2_bias[u64(experts[i]) * chunks + chunk];
        }
#pragma unroll
        for (u32 i = 0; i < COMBINE_HELD; i++) {
            // An expert with no weight adds nothing, even if its result overflowed.
            bool counts = first + i < top_k && weights[i] != 0;
            Run value = bit_cast<Run>(values[i]), bias = bit_cast<Run>(biases[i]);
#pragma unroll
            for (int e = 0; e < N; e++)
                sums[e] = counts ? fmaf(weights[i], value[e] + bias[e], sums[e]) : sums[e];
        }
    }
    y[u64(token) * chunks + chunk] =
        bit_cast<Chunk>(rounded<DTYPE_T>(floats_from<N>([&](int e) { return sums[e]; })));
}
