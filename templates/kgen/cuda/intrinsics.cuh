// CUDA's casts, bit functions and loads with cache hints. NVRTC has its own.
#pragma once

#include "kgen/cuda/math.cuh"

#ifndef __CUDACC_RTC__

#define KGEN_DEFINE(Result, declarator, value)                                                     \
    __device__ inline Result declarator {                                                          \
        return value;                                                                              \
    }

KGEN_DEFINE(int, __float_as_int(float x), kgen::bit_cast<int>(x))
KGEN_DEFINE(unsigned, __float_as_uint(float x), kgen::bit_cast<unsigned>(x))
KGEN_DEFINE(float, __int_as_float(int x), kgen::bit_cast<float>(x))
KGEN_DEFINE(float, __uint_as_float(unsigned x), kgen::bit_cast<float>(x))
KGEN_DEFINE(long long, __double_as_longlong(double x), kgen::bit_cast<long long>(x))
KGEN_DEFINE(double, __longlong_as_double(long long x), kgen::bit_cast<double>(x))

namespace kgen {

// A GPU's conversions saturate, and give 0 for a NaN. In C++ both are undefined.
KGEN_DEFINE(i32, saturate_i32(float x),
            x != x         ? 0
            : x >= 0x1p31f ? 0x7fffffff
                           : i32(fmaxf(x, -0x1p31f)))
KGEN_DEFINE(u32, saturate_u32(float x), x >= 0x1p32f ? ~0u : u32(fmaxf(x, 0)))

} // namespace kgen

KGEN_DEFINE(int, __float2int_rn(float x), kgen::saturate_i32(rintf(x)))
KGEN_DEFINE(int, __float2int_rz(float x), kgen::saturate_i32(x))
KGEN_DEFINE(int, __float2int_rd(float x), kgen::saturate_i32(floorf(x)))
KGEN_DEFINE(int, __float2int_ru(float x), kgen::saturate_i32(ceilf(x)))
KGEN_DEFINE(unsigned, __float2uint_rn(float x), kgen::saturate_u32(rintf(x)))
KGEN_DEFINE(unsigned, __float2uint_rz(float x), kgen::saturate_u32(x))
KGEN_DEFINE(float, __int2float_rn(int x), float(x))
KGEN_DEFINE(float, __uint2float_rn(unsigned x), float(x))
KGEN_DEFINE(float, __double2float_rn(double x), float(x))

KGEN_DEFINE(int, __clzll(long long x), x ? __builtin_clzll(x) : 64)
KGEN_DEFINE(int, __ffsll(long long x), __builtin_ffsll(x))
KGEN_DEFINE(unsigned, __brev(unsigned x), __builtin_bitreverse32(x))
KGEN_DEFINE(kgen::u64, __brevll(kgen::u64 x), __builtin_bitreverse64(x))
KGEN_DEFINE(int, __mulhi(int a, int b), int(kgen::i64(a) * b >> 32))
KGEN_DEFINE(kgen::u64, __umul64hi(kgen::u64 a, kgen::u64 b), kgen::u64(__uint128_t(a) * b >> 64))
KGEN_DEFINE(unsigned, __funnelshift_l(unsigned low, unsigned high, unsigned by),
            unsigned((kgen::u64(high) << 32 | low) << (by & 31) >> 32))
KGEN_DEFINE(unsigned, __funnelshift_r(unsigned low, unsigned high, unsigned by),
            unsigned((kgen::u64(high) << 32 | low) >> (by & 31)))

__device__ inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
    kgen::u64 bytes = kgen::u64(high) << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= unsigned(bytes >> (choices >> 4 * i & 7) * 8 & 0xff) << 8 * i;
    return result;
}

// These are never fused with a neighbour.
#define KGEN_ROUNDED(name, T, operator)                                                            \
    __device__ inline T name(T a, T b) {                                                           \
        _Pragma("clang fp contract(off)") return a operator b;                                     \
    }
KGEN_ROUNDED(__fadd_rn, float, +)
KGEN_ROUNDED(__fsub_rn, float, -)
KGEN_ROUNDED(__fmul_rn, float, *)
KGEN_ROUNDED(__fdiv_rn, float, /)
KGEN_ROUNDED(__dadd_rn, double, +)
KGEN_ROUNDED(__dmul_rn, double, *)
#undef KGEN_ROUNDED

KGEN_DEFINE(float, __fmaf_rn(float a, float b, float c), fmaf(a, b, c))
KGEN_DEFINE(float, __frcp_rn(float x), 1.0f / x)
KGEN_DEFINE(float, __fsqrt_rn(float x), sqrtf(x))
KGEN_DEFINE(float, __frsqrt_rn(float x), rsqrtf(x))
KGEN_DEFINE(float, __saturatef(float x), fminf(fmaxf(x, 0.0f), 1.0f))
KGEN_DEFINE(float, fdividef(float a, float b), a / b)
KGEN_DEFINE(float, __fdividef(float a, float b), kgen::quick_divide(a, b))

#ifdef __HIP__
KGEN_DEFINE(float, __expf(float x), __builtin_amdgcn_exp2f(x *float(M_LOG2E)))
KGEN_DEFINE(float, __log2f(float x), __builtin_amdgcn_logf(x))
#else
KGEN_DEFINE(float, __expf(float x), expf(x))
KGEN_DEFINE(float, __log2f(float x), log2f(x))
#endif
KGEN_DEFINE(float, __logf(float x), __log2f(x) * float(M_LN2))
KGEN_DEFINE(float, __log10f(float x), __log2f(x) * float(M_LN2 / M_LN10))
KGEN_DEFINE(float, __exp10f(float x), __expf(x *float(M_LN10)))
KGEN_DEFINE(float, __powf(float x, float y), exp2f(y *__log2f(x)))
KGEN_DEFINE(float, __tanf(float x), __fdividef(__sinf(x), __cosf(x)))
KGEN_DEFINE(float, __tanhf(float x), tanhf(x))
#undef KGEN_DEFINE

__device__ inline void __sincosf(float x, float *sine, float *cosine) {
    *sine = __sinf(x);
    *cosine = __cosf(x);
}

template <typename T>
__device__ T __ldg(const T *address) {
    return *address;
}
#define __ldca __ldg
#define __ldcs __ldg
#define __ldlu __ldg

template <typename T>
__device__ void __stwb(T *address, kgen::Exactly<T> value) {
    *address = value;
}
#define __stcg __stwb
#define __stcs __stwb
#define __stwt __stwb
#define __ldcg __ldg

#endif
