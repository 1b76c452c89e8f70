#ifndef COMMON_REDUCE_CUH
#define COMMON_REDUCE_CUH

#include "operations.cuh"

#define FULL_MASK 0xffffffff

template <typename Op>
__device__ __forceinline__ float warp_reduce(float value) {
#pragma unroll
    for (int offset = warpSize / 2; offset > 0; offset >>= 1)
        value = Op()(value, __shfl_xor_sync(FULL_MASK, value, offset));
    return value;
}

// Only the first warp takes the second step, which on a wave of 64 lanes is half of one.
template <typename Op>
__device__ float block_reduce(float value) {
    static __shared__ float partial[32], total;
    const unsigned lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
    value = warp_reduce<Op>(value);
    if (lane == 0)
        partial[warp] = value;
    __syncthreads();
    if (warp == 0) {
        value = warp_reduce<Op>(lane < blockDim.x / 32 ? partial[lane] : Op::identity());
        if (lane == 0)
            total = value;
    }
    __syncthreads();
    return total;
}

#endif
