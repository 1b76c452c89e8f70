// Writes y in the dtype of x.
#include "row.cuh"

__device__ inline void store(DTYPE_T *line, Span<true> span, Run run) {
    if (span.has(0))
        *reinterpret_cast<Chunk *>(line + span.first + span.offset) = bit_cast<Chunk>(run);
}

__device__ inline void store(DTYPE_T *line, Span<false> span, Run run) {
    DTYPE_T *address = line + span.first + span.offset;
#pragma unroll
    for (int i = 0; i < run_length; i++)
        if (span.has(i))
            address[i * element_step<false>] = bit_cast<Vector<DTYPE_T, run_length>>(run).items[i];
}

KGEN_KERNEL norm_plain(const DTYPE_T *x, const DTYPE_T *gamma, const DTYPE_T *beta, float *mean,
                       float *rstd, DTYPE_T *y, u32 rows, u32 cols, float eps) {
    auto put = [&](auto span, Run run) {
        if (team_row() < rows)
            store(y + u64(team_row()) * cols, span, run);
    };
    auto prepare = [] {};
    normalize({x, gamma, beta, mean, rstd, rows, cols, eps}, is_aligned<Chunk>(y), prepare, put);
}
