#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <limits>

// The two kernels agree line by line.
constexpr int kResults = 51;
constexpr int kLeast = std::numeric_limits<short>::min();

__global__ void maths(const float x[], float y[], int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    const float v = x[i], p = fabsf(v) + 0.25f;
    const unsigned bits = __float_as_uint(v);
    y += i * kResults;
    *y++ = tanhf(v);
    *y++ = erff(v);
    *y++ = erfcf(v);
    *y++ = powf(p, v);
    *y++ = pow(v, 3);
    *y++ = sinf(v);
    *y++ = cosf(v);
    *y++ = tanf(v / 4);
    *y++ = atan2f(v, p);
    *y++ = asinf(v / 4) + acosf(v / 4);
    *y++ = sinhf(v) + coshf(v);
    *y++ = expm1f(v);
    *y++ = log1pf(p);
    *y++ = log10f(p);
    *y++ = exp10f(v);
    *y++ = cbrtf(p);
    *y++ = hypotf(v, p);
    *y++ = rsqrtf(p);
    *y++ = fmodf(v, 0.75f);
    *y++ = truncf(v) + 8 * roundf(v);
    *y++ = copysignf(p, v);
    *y++ = ldexpf(v, 3);
    *y++ = normcdff(v);
    *y++ = abs(v) + abs(int(v));
    *y++ = std::exp(v) + max(v, 1.f);
    *y++ = isnan(v * NAN) + 2 * isinf(p * INFINITY) + 4 * isfinite(FLT_MAX * (p + 1)) +
           8 * !!signbit(v);
    *y++ = __expf(v);
    *y++ = __logf(p);
    *y++ = __log2f(p);
    *y++ = __powf(p, v);
    *y++ = __sinf(v) - __cosf(v);
    *y++ = __fdividef(v, p);
    *y++ = __frcp_rn(p) + __fsqrt_rn(p);
    *y++ = __saturatef(v);
    *y++ = __fadd_rn(__fmul_rn(v, p), -__fmul_rn(p, v)) * 1e9f;
    *y++ = __float2int_rn(v) + 8 * __float2int_rd(v);
    *y++ = __float2int_rz(v * 1e30f) >> 10;
    *y++ = __float2uint_rn(v);
    *y++ = __int_as_float(__float_as_int(v) ^ INT_MIN);
    *y++ = __longlong_as_double(__double_as_longlong(v) & LLONG_MAX);
    *y++ = __clzll(bits) + __ffsll(1ll << 40);
    *y++ = __brev(bits) & 1;
    *y++ = __byte_perm(bits, 0, 0x4401);
    *y++ = __funnelshift_l(bits, bits, 8) & 0xff;
    *y++ = __umul64hi(bits, 1ull << 48);
    *y++ = __half2float(hexp(__float2half(floorf(v))));
    *y++ = __bfloat162float(__hmul(__float2bfloat16(v), 2.f));
    *y++ = __half_as_ushort(__double2half(1 + 0x1p-11 + 0x1p-40));
    *y++ = __hlt(half(v), half(0.f)) + 2 * __hisinf(half(v * 1e30f));
    *y++ = __high2float(__half2half2(half(v)) * __floats2half2_rn(1, 4));
    *y++ = kLeast + 0. + sizeof(uint64_t) + alignof(float4);
}

__global__ void maths_slowly(const float *x, float *y) {
    const double w = x[blockIdx.x], q = float(fabs(w) + 0.25);
    unsigned bits;
    memcpy(&bits, x + blockIdx.x, sizeof bits);
    y += blockIdx.x * kResults;
    *y++ = 1 - 2 / (exp(2 * w) + 1);
    *y++ = 1 - erfc(w);
    *y++ = 1 - erf(w);
    *y++ = exp(w * log(q));
    *y++ = w * w * w;
    *y++ = cos(M_PI_2 - w);
    *y++ = sin(M_PI_2 - w);
    *y++ = tan(w / 4);
    *y++ = atan(w / q);
    *y++ = M_PI_2;
    *y++ = exp(w);
    *y++ = exp(w) - 1;
    *y++ = log(1 + q);
    *y++ = log2(q) / log2(10.0);
    *y++ = pow(10, w);
    *y++ = exp2(log2(q) / 3);
    *y++ = sqrt(w * w + q * q);
    *y++ = rsqrt(q);
    *y++ = w - 0.75 * trunc(w / 0.75);
    *y++ = int(w) + 8 * int(w + copysign(0.5, w));
    *y++ = w < 0 ? -q : q;
    *y++ = 8 * w;
    *y++ = (1 + erf(w / M_SQRT2)) / 2;
    *y++ = fabs(w) + floor(fabs(w));
    *y++ = exp(w) + (w > 1 ? w : 1);
    *y++ = 3 + 8 * (w < 0);
    *y++ = exp(w);
    *y++ = log(q);
    *y++ = log2(q);
    *y++ = pow(q, w);
    *y++ = sin(w) - cos(w);
    *y++ = w / q;
    *y++ = 1 / q + sqrt(q);
    *y++ = w < 0 ? 0 : w > 1 ? 1 : w;
    *y++ = 0;
    *y++ = rint(w) + 8 * floor(w);
    *y++ = (w < 0 ? INT_MIN : INT_MAX) >> 10;
    *y++ = w < 0 ? 0 : rint(w);
    *y++ = -w;
    *y++ = fabs(w);
    *y++ = 32 + __clz(bits) + 41;
    *y++ = w < 0;
    *y++ = (bits & 0xff) << 8 | (bits >> 8 & 0xff);
    *y++ = bits >> 24;
    *y++ = bits >> 16;
    *y++ = float(half(exp(floor(w))));
    *y++ = 2 * float(nv_bfloat16(w));
    *y++ = 0x3c01;
    *y++ = w < 0 ? -1 : 2;
    *y++ = 4 * float(half(w));
    *y++ = -32768 + 8 + 16;
}
