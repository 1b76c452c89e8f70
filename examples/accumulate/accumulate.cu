#include <cuda_bf16.h>

#include "block_sum.cuh"

// A block takes RUN tokens, and BLOCK * COLUMNS columns of them.
__global__ void accumulate(const __nv_bfloat16 *__restrict__ gradients, const int *__restrict__ ids,
                           float *table, float *sum_of_squares, int tokens, int width) {
    int first = blockIdx.x * RUN, end = min(first + RUN, tokens);
    float pending[COLUMNS] = {}, squares = 0;

    for (int token = first; token < end; token++) {
        int id = ids[token];
        bool next_is_same = MERGE && token + 1 < end && ids[token + 1] == id;
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            int column = (blockIdx.y * COLUMNS + c) * BLOCK + threadIdx.x;
            if (column >= width)
                break;
            float gradient = __bfloat162float(gradients[size_t(token) * width + column]);
            squares += gradient * gradient;
            pending[c] += gradient;
            if (!next_is_same) {
                atomicAdd(&table[size_t(id) * width + column], pending[c]);
                pending[c] = 0;
            }
        }
    }

    squares = block_sum<BLOCK>(squares);
    if (threadIdx.x == 0)
        atomicAdd(sum_of_squares, squares);
}
