#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#ifndef DTYPE_T
#define DTYPE_T __half
#endif

using scalar_t = DTYPE_T;
constexpr bool is_half = std::is_same<scalar_t, half>::value;
using pair_t = std::conditional_t<is_half, half2, nv_bfloat162>;

__device__ float2 widen(__half2 pair) {
    return __half22float2(pair);
}
__device__ float2 widen(__nv_bfloat162 pair) {
    return __bfloat1622float2(pair);
}

__device__ float gelu(float x) {
    return 0.5f * x * (1.f + erff(x * (float)M_SQRT1_2));
}

// Each lane also takes its neighbour's pair. The block covers a whole number of warps.
__global__ void gated_gelu(const scalar_t *x, const scalar_t *gate, scalar_t *y, int pairs) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    pair_t a = __ldg(reinterpret_cast<const pair_t *>(x) + min(i, pairs - 1));
    pair_t g = reinterpret_cast<const pair_t *>(gate)[min(i, pairs - 1)];
    pair_t neighbour = __shfl_xor_sync(0xffffffff, g, 1);
    float2 wide = widen(a);
    pair_t result = {scalar_t(gelu(wide.x)), scalar_t(gelu(wide.y))};
    result = __hfma2(result, g, __hmax2(neighbour, __hneg2(__habs2(a))));
    result = __hadd2_rn(result, __hmul2_rn(__hgt2(a, g), __lowhigh2highlow(a)));
    result -= a;
    if (a.x < g.x)
        result.x *= scalar_t(3.f);
    result.y = __hdiv(result.y, __hadd(hsqrt(__habs(g.y)), scalar_t(1)));
    if (i < pairs)
        reinterpret_cast<pair_t *>(y)[i] = result;
}

__device__ double rounded(double x) {
    return float(scalar_t(x));
}

__global__ void gated_gelu_slowly(const scalar_t *x, const scalar_t *gate, scalar_t *y) {
    int i = blockIdx.x;
    double a = float(x[i]), g = float(gate[i]);
    double result = rounded(gelu(float(x[i]))) * g + fmax(double(float(gate[i ^ 2])), -fabs(a));
    result = rounded(rounded(rounded(result) + (a > g) * float(x[i ^ 1])) - a);
    if (i % 2)
        y[i] = result / rounded(rounded(sqrt(fabs(g))) + 1);
    else
        y[i] = a < g ? 3 * result : result;
}
