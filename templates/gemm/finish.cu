// Adds the parts of a split k, always in the same order.
#include "result.cuh"

using namespace gemm;

using Four = Vector<float, 4>;

__device__ inline Four load_four(const Partial &part, u32 row, u32 col) {
    if (part.cols % 4 == 0)
        return load_once(reinterpret_cast<const Four *>(part.address(row, col)));
    Four four;
#pragma unroll
    for (int i = 0; i < 4; i++)
        four.items[i] = part.holds(row, col + i) ? *part.address(row, col + i) : 0;
    return four;
}

KGEN_KERNEL gemm_finish(float *partials, const float *a_factor, const float *b_factor,
                        const float *bias, DTYPE_T *c, u32 m, u32 n, u32 split) {
    u32 across = (n + 3) / 4, threads = gridDim.x * KGEN_THREADS;
    u32 first = blockIdx.x * KGEN_THREADS + threadIdx.x, row = first / across, at = first % across;
    wait_for_previous_kernel();
    let_next_kernel_start();
    Result result(c, a_factor, b_factor, bias, m, n);
    while (row < m) {
        float sums[4] = {};
#pragma unroll 4
        for (u32 part = 0; part < split; part++) {
            Four four = load_four(Partial(partials, part, m, n), row, 4 * at);
#pragma unroll
            for (int i = 0; i < 4; i++)
                sums[i] += four.items[i];
        }
        result.put_run(row, 4 * at, floats_from<4>([&](int i) { return sums[i]; }));
        at += threads;
        row += at / across;
        at %= across;
    }
}
