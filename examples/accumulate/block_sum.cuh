#pragma once

// Thread 0 gets the sum. It works in groups of 32 lanes, so it is right where a warp has 64 too.
template <int threads>
__device__ float block_sum(float value) {
    __shared__ float sums[threads / 32];
    for (int offset = 16; offset > 0; offset /= 2)
        value += __shfl_down_sync(0xffffffff, value, offset, 32);
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int group = 1; group < threads / 32; group++)
            value += sums[group];
    return value;
}
