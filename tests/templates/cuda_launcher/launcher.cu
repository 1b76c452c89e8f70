#include <cuda_runtime.h>

#define DEVICE __device__ __forceinline__

__global__ void eighth(const float *x, float *y, int n) noexcept;
cudaError_t scale(const float *x, float *y, int n, cudaStream_t stream = nullptr);

cudaError_t scale(const float *x, float *y, int n, cudaStream_t stream) {
    eighth<<<(n + BLOCK - 1) / BLOCK, BLOCK, sizeof(float) * BLOCK, stream>>>(x, y, n);
    return cudaGetLastError();
}

template <typename T>
struct Traits {
    static constexpr float factor = 1;
};

template <>
struct Traits<float> {
    static constexpr float scale = 8, factor = 1 / scale;
    static void wait() { cudaDeviceSynchronize(); }
};

template <int BLOCK>
DEVICE int position() {
    return int(blockIdx.x * BLOCK + threadIdx.x);
}

template <typename ACC_T, bool RELU>
DEVICE float finish(float value, float scale) {
    return RELU && value < 0 ? 0 : value * scale * sizeof(ACC_T);
}

__global__ void eighth(const float *x, float *y, int n) noexcept {
    extern __shared__ float written[], read[];
    int i = position<BLOCK>();
    written[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    if (i < n)
        y[i] = finish<ACC_T, RELU>(read[threadIdx.x], Traits<float>::factor);
}

int main() {
    float *x;
    cudaMallocManaged(&x, sizeof(float));
    return scale(x, x, 1);
}
