#include "cuda_runtime.h"
#include <assert.h>
#include <climits>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>
#include <stdio.h>

constexpr int kBins = 16;

// Values are small whole numbers, so every sum is exact in any order.
struct Totals {
    unsigned long long squares;
    double wide_sum;
    float sum;
    int least;
    unsigned most, up, down, any_bits;
    half2 pair;
    __nv_bfloat162 brain_pair;
    half odd, zero;
    __nv_bfloat16 brain, unused;
};
static_assert(sizeof(Totals) == 56, "the manifest has 14 words for it");

__device__ void count_rare(Totals *totals, int value) {
    atomicAdd(value % 2 ? &totals->odd : &totals->zero, __float2half(1.f));
    atomicAdd(&totals->brain, __float2bfloat16(1.f));
    atomicAdd(&totals->pair, __floats2half2_rn(1.f, -2.f));
    atomicAdd(&totals->brain_pair, __floats2bfloat162_rn(-1.f, 2.f));
}

// Threads past the end return before the barriers. The first kBins of a block always stay.
__global__ void histogram(const uchar4 *x, uint32_t *bins, Totals *totals, size_t quads) {
    __shared__ uint32_t own_bins[kBins];
    __shared__ float sum;
    __shared__ double wide_sum;
    __shared__ unsigned long long squares;
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i >= quads && threadIdx.x >= kBins)
        return;
    if (threadIdx.x < kBins)
        own_bins[threadIdx.x] = 0;
    if (threadIdx.x == 0)
        sum = 0, wide_sum = 0, squares = 0;
    __syncthreads();
    if (i < quads) {
        uchar4 quad = x[i];
        const int values[] = {quad.x, quad.y, quad.z, quad.w};
        for (int value : values) {
            assert(value <= UCHAR_MAX);
            atomicAdd(&own_bins[value % kBins], 1);
            atomicAdd(&sum, (float)value);
            atomicAdd(&wide_sum, value * 0.5);
            atomicAdd(&squares, (unsigned long long)value * value << 20);
            atomicMin(&totals->least, -value);
            atomicMax(&totals->most, value);
            atomicOr(&totals->any_bits, 1u << value % 7);
            atomicInc(&totals->up, 36);
            atomicDec(&totals->down, 36);
            if (value < 8)
                count_rare(totals, value);
        }
    }
    __syncthreads();
    if (threadIdx.x < kBins)
        atomicAdd(bins + threadIdx.x, own_bins[threadIdx.x]);
    if (threadIdx.x == 0) {
        atomicAdd(&totals->sum, sum);
        atomicAdd(&totals->wide_sum, wide_sum);
        atomicAdd(&totals->squares, squares);
    }
}

__global__ void histogram_slowly(const uint8_t *x, uint32_t *bins, Totals *totals, int n) {
    Totals t = {};
    int rare = 0, odd = 0;
    for (int i = 0; i < n; i++) {
        int value = x[i];
        bins[value % kBins]++;
        t.sum += value;
        t.wide_sum += value * 0.5;
        t.squares += (unsigned long long)value * value << 20;
        t.least = min(t.least, -value);
        t.most = max(t.most, value);
        t.any_bits |= 1u << value % 7;
        rare += value < 8;
        odd += value < 8 && value % 2;
    }
    if (rare > 256)
        printf("%d are too many to count in bfloat16\n", rare);
    t.up = n % 37;
    t.down = (37 - t.up) % 37;
    t.odd = odd;
    t.zero = rare - odd - 1;
    t.zero++;
    t.brain = rare;
    t.pair = make_half2(rare, -2 * rare);
    t.brain_pair = __halves2bfloat162(__int2bfloat16_rn(-rare), __int2bfloat16_rn(2 * rare));
    *totals = t;
}
