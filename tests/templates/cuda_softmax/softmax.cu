#include <cmath>
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include "common/reduce.cuh"

namespace ops {

template <typename T>
__device__ inline float to_float(T value) {
    return static_cast<float>(value);
}

template <typename T, int BLOCK>
__global__ void __launch_bounds__(BLOCK)
    softmax(const T *__restrict__ x, T *__restrict__ y, int64_t cols, float scale) {
    extern __shared__ float row[];
    x += blockIdx.x * cols;
    y += blockIdx.x * cols;
    float top = -INFINITY, sum = 0.f;
    for (int i = threadIdx.x; i < cols; i += BLOCK) {
        row[i] = to_float(__ldg(x + i)) * scale;
        top = max(top, row[i]);
    }
    top = block_reduce<Max>(top);
    for (int i = threadIdx.x; i < cols; i += BLOCK)
        sum += row[i] = __expf(row[i] - top);
    sum = block_reduce<Sum>(sum);
    for (int i = threadIdx.x; i < cols; i += BLOCK)
        y[i] = static_cast<T>(__fdividef(row[i], sum));
}

template <typename T>
__global__ void softmax_slowly(const T *x, T *y, size_t cols, double scale) {
    const T *row = x + blockIdx.x * cols;
    double top = -DBL_MAX, sum = 0;
    for (size_t i = 0; i < cols; i++)
        top = fmax(top, float(row[i]) * scale);
    for (size_t i = 0; i < cols; i++)
        sum += std::exp(float(row[i]) * scale - top);
    for (size_t i = 0; i < cols; i++)
        y[blockIdx.x * cols + i] = T(std::exp(float(row[i]) * scale - top) / sum);
}

template __global__ void softmax<half, 64>(const half *, half *, int64_t, float);
template __global__ void softmax_slowly(const __nv_bfloat16 *, __nv_bfloat16 *, size_t, double);

} // namespace ops
