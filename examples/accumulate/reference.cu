#include <cuda_bf16.h>

// Turns the manifest's random numbers into rows of the table.
__global__ void wrap_ids(int *ids, int rows) {
    ids[blockIdx.x] %= rows;
}

// A column has one thread, so it needs no atomics.
__global__ void add_rows(const __nv_bfloat16 *gradients, const int *ids, float *table, int tokens,
                         int width) {
    size_t column = blockIdx.x * blockDim.x + threadIdx.x, stride = width;
    for (int token = 0; token < tokens && column < stride; token++)
        table[ids[token] * stride + column] += __bfloat162float(gradients[token * stride + column]);
}

__global__ void add_squares(const __nv_bfloat16 *gradients, float *sum_of_squares,
                            long long count) {
    double sum = 0;
    for (long long i = threadIdx.x; i < count; i += blockDim.x)
        sum += double(__bfloat162float(gradients[i])) * __bfloat162float(gradients[i]);
    atomicAdd(sum_of_squares, float(sum));
}
