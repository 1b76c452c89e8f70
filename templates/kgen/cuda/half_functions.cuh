// The named functions of half.cuh's types.
#pragma once

#define KGEN_DEFINE(Result, declarator, ...)                                                       \
    __device__ inline Result declarator {                                                          \
        return __VA_ARGS__;                                                                        \
    }

// ---- Conversions ----

#define KGEN_CONVERT(One, Two, name)                                                               \
    KGEN_DEFINE(One, __float2##name(float x), x)                                                   \
    KGEN_DEFINE(One, __float2##name##_rn(float x), x)                                              \
    KGEN_DEFINE(One, __double2##name(double x), x)                                                 \
    KGEN_DEFINE(One, __int2##name##_rn(int x), x)                                                  \
    KGEN_DEFINE(One, __uint2##name##_rn(unsigned x), x)                                            \
    KGEN_DEFINE(One, __short2##name##_rn(short x), float(x))                                       \
    KGEN_DEFINE(One, __ushort2##name##_rn(unsigned short x), float(x))                             \
    KGEN_DEFINE(One, __short_as_##name(short bits), kgen::bit_cast<One>(bits))                     \
    KGEN_DEFINE(One, __ushort_as_##name(unsigned short bits), kgen::bit_cast<One>(bits))           \
    KGEN_DEFINE(float, __##name##2float(One x), x)                                                 \
    KGEN_DEFINE(int, __##name##2int_rn(One x), __float2int_rn(x))                                  \
    KGEN_DEFINE(int, __##name##2int_rz(One x), __float2int_rz(x))                                  \
    KGEN_DEFINE(short, __##name##_as_short(One x), short(x.bits))                                  \
    KGEN_DEFINE(unsigned short, __##name##_as_ushort(One x), x.bits)                               \
    KGEN_DEFINE(Two, make_##name##2(One x, One y), {x, y})                                         \
    KGEN_DEFINE(Two, __halves2##name##2(One x, One y), {x, y})                                     \
    KGEN_DEFINE(Two, __##name##2##name##2(One x), {x, x})                                          \
    KGEN_DEFINE(Two, __float2##name##2_rn(float x), {x, x})                                        \
    KGEN_DEFINE(Two, __floats2##name##2_rn(float x, float y), {x, y})                              \
    KGEN_DEFINE(Two, __float22##name##2_rn(float2 v), {v.x, v.y})                                  \
    KGEN_DEFINE(float2, __##name##22float2(Two v), {v.x, v.y})                                     \
    KGEN_DEFINE(One, __low2##name(Two v), v.x)                                                     \
    KGEN_DEFINE(One, __high2##name(Two v), v.y)                                                    \
    KGEN_DEFINE(float, __low2float(Two v), v.x)                                                    \
    KGEN_DEFINE(float, __high2float(Two v), v.y)                                                   \
    KGEN_DEFINE(Two, __low2##name##2(Two v), {v.x, v.x})                                           \
    KGEN_DEFINE(Two, __high2##name##2(Two v), {v.y, v.y})                                          \
    KGEN_DEFINE(Two, __lows2##name##2(Two a, Two b), {a.x, b.x})                                   \
    KGEN_DEFINE(Two, __highs2##name##2(Two a, Two b), {a.y, b.y})                                  \
    KGEN_DEFINE(Two, __lowhigh2highlow(Two v), {v.y, v.x})
KGEN_CONVERT(__half, __half2, half)
KGEN_CONVERT(__nv_bfloat16, __nv_bfloat162, bfloat16)
#undef KGEN_CONVERT
#undef KGEN_DEFINE

#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)

// ---- Arithmetic ----

// Each makes the function of a single value and that of a pair, which differ only in name.
#define KGEN_UNARY_ONE(name, result)                                                               \
    template <typename T>                                                                          \
    __device__ kgen::narrow::Any<T> name(T a) {                                                    \
        return result;                                                                             \
    }
#define KGEN_UNARY(single, pair, result) KGEN_UNARY_ONE(single, result) KGEN_UNARY_ONE(pair, result)
#define KGEN_BINARY_ONE(name, result)                                                              \
    template <typename A, typename B, typename T = kgen::narrow::Common<A, B>>                     \
    __device__ T name(A first, B second) {                                                         \
        T a = first, b = second;                                                                   \
        return result;                                                                             \
    }
#define KGEN_BINARY(single, pair, result)                                                          \
    KGEN_BINARY_ONE(single, result) KGEN_BINARY_ONE(pair, result)
#define KGEN_OF_FLOAT(result) kgen::narrow::in_float([](float x) { return result; }, a)
#define KGEN_OF_FLOATS(result) kgen::narrow::in_float([](float x, float y) { return result; }, a, b)

KGEN_BINARY(__hadd, __hadd2, a + b)
KGEN_BINARY(__hsub, __hsub2, a - b)
KGEN_BINARY(__hmul, __hmul2, (a * b))
KGEN_BINARY(__hdiv, __h2div, a / b)
KGEN_BINARY(__hadd_rn, __hadd2_rn, a + b)
KGEN_BINARY(__hsub_rn, __hsub2_rn, a - b)
KGEN_BINARY(__hmul_rn, __hmul2_rn, (a * b))
KGEN_BINARY(__hmin, __hmin2, KGEN_OF_FLOATS(fminf(x, y)))
KGEN_BINARY(__hmax, __hmax2, KGEN_OF_FLOATS(fmaxf(x, y)))
KGEN_UNARY(__hneg, __hneg2, -a)
KGEN_UNARY(__habs, __habs2,
           kgen::narrow::with_bits<T>(kgen::narrow::bits_of(a) & ~kgen::narrow::signs))

#define KGEN_FUNCTION(name, result) KGEN_UNARY(h##name, h2##name, KGEN_OF_FLOAT(result))
KGEN_FUNCTION(sqrt, sqrtf(x))
KGEN_FUNCTION(rsqrt, rsqrtf(x))
KGEN_FUNCTION(rcp, 1.0f / x)
KGEN_FUNCTION(exp, expf(x))
KGEN_FUNCTION(exp2, exp2f(x))
KGEN_FUNCTION(log, logf(x))
KGEN_FUNCTION(log2, log2f(x))
KGEN_FUNCTION(sin, sinf(x))
KGEN_FUNCTION(cos, cosf(x))
KGEN_FUNCTION(tanh, tanhf(x))
KGEN_FUNCTION(floor, floorf(x))
KGEN_FUNCTION(ceil, ceilf(x))
KGEN_FUNCTION(rint, rintf(x))
KGEN_FUNCTION(trunc, truncf(x))
#undef KGEN_FUNCTION

#define KGEN_FUSED(name)                                                                           \
    template <typename A, typename B, typename C, typename T = kgen::narrow::Common<A, B>>         \
    __device__ T name(A a, B b, C c) {                                                             \
        return kgen::narrow::fused<T>(a, b, c);                                                    \
    }
KGEN_FUSED(__hfma)
KGEN_FUSED(__hfma2)
#undef KGEN_FUSED

// ---- Comparisons: a bool of single values, 1 or 0 for each side of pairs, and a bool of both ----

#define KGEN_COMPARISON(name, holds)                                                               \
    template <typename A, typename B, typename T = kgen::narrow::Common<A, B>>                     \
    __device__ bool __h##name(A a, B b) {                                                          \
        float x = T(a), y = T(b);                                                                  \
        return holds;                                                                              \
    }                                                                                              \
    KGEN_BINARY_ONE(__h##name##2, KGEN_OF_FLOATS((holds) ? 1.0f : 0.0f))                           \
    template <typename T>                                                                          \
    __device__ bool __hb##name##2(kgen::floats::Pair<T> a, kgen::floats::Pair<T> b) {              \
        return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                         \
    }
KGEN_COMPARISON(eq, x == y)
KGEN_COMPARISON(ne, x<y || x> y)
KGEN_COMPARISON(lt, x < y)
KGEN_COMPARISON(le, x <= y)
KGEN_COMPARISON(gt, x > y)
KGEN_COMPARISON(ge, x >= y)
#undef KGEN_COMPARISON
#undef KGEN_UNARY_ONE
#undef KGEN_UNARY
#undef KGEN_BINARY_ONE
#undef KGEN_BINARY
#undef KGEN_OF_FLOAT
#undef KGEN_OF_FLOATS

template <typename T, typename = kgen::narrow::Single<T>>
__device__ bool __hisnan(T x) {
    return isnan(float(x));
}

// -1 for minus infinity.
template <typename T, typename = kgen::narrow::Single<T>>
__device__ int __hisinf(T x) {
    return !isinf(float(x)) ? 0 : float(x) < 0 ? -1 : 1;
}

// ---- Memory and warps ----

#ifdef __CUDACC_RTC__

// NVRTC's own take only the built-in types, so these go as integers of their size.
#define KGEN_SHUFFLE(name)                                                                         \
    template <typename T>                                                                          \
    __device__ kgen::narrow::Any<T> name(unsigned mask, T value, int step, int width = 32) {       \
        return kgen::narrow::with_bits<T>(name(mask, kgen::narrow::bits_of(value), step, width));  \
    }
KGEN_SHUFFLE(__shfl_sync)
KGEN_SHUFFLE(__shfl_up_sync)
KGEN_SHUFFLE(__shfl_down_sync)
KGEN_SHUFFLE(__shfl_xor_sync)
#undef KGEN_SHUFFLE

#define KGEN_ACCESS(load, store, Kind, Bits)                                                       \
    template <typename T>                                                                          \
    __device__ kgen::narrow::Kind<T> load(const T *address) {                                      \
        return kgen::bit_cast<T>(load(reinterpret_cast<const Bits *>(address)));                   \
    }                                                                                              \
    template <typename T>                                                                          \
    __device__ void store(T *address, kgen::narrow::Kind<T> value) {                               \
        store(reinterpret_cast<Bits *>(address), kgen::bit_cast<Bits>(value));                     \
    }
#define KGEN_ACCESSES(load, store)                                                                 \
    KGEN_ACCESS(load, store, Single, kgen::u16) KGEN_ACCESS(load, store, Both, kgen::u32)
KGEN_ACCESSES(__ldg, __stwt)
KGEN_ACCESSES(__ldca, __stwb)
KGEN_ACCESSES(__ldcg, __stcg)
KGEN_ACCESSES(__ldcs, __stcs)
#undef KGEN_ACCESSES
#undef KGEN_ACCESS

#define KGEN_NATIVE_ADD(T, suffix, Bits, kind)                                                     \
    template <int = 0>                                                                             \
    __device__ T atomicAdd(T *address, T value) {                                                  \
        Bits old;                                                                                  \
        asm volatile("atom.add.noftz." suffix " %0, [%1], %2;"                                     \
                     : "=" kind(old)                                                               \
                     : "l"(address), kind(kgen::bit_cast<Bits>(value))                             \
                     : "memory");                                                                  \
        return kgen::bit_cast<T>(old);                                                             \
    }
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): it takes a type or an operator
#define KGEN_LOOPED_ADD(T, Bits)                                                                   \
    template <int = 0>                                                                             \
    __device__ T atomicAdd(T *address, T value) {                                                  \
        return kgen::atomic_update<Bits>(address, [=](T old) { return old + value; });             \
    }
// NOLINTEND(bugprone-macro-parentheses)

// The CPU's atomicAdd takes any type.
#if defined(__CUDACC_RTC__)
KGEN_NATIVE_ADD(__half, "f16", kgen::u16, "h")
KGEN_NATIVE_ADD(__half2, "f16x2", kgen::u32, "r")
#elif defined(__HIP__)
KGEN_LOOPED_ADD(__half, kgen::u16)
KGEN_LOOPED_ADD(__half2, kgen::u32)
#endif
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 900
KGEN_NATIVE_ADD(__nv_bfloat16, "bf16", kgen::u16, "h")
KGEN_NATIVE_ADD(__nv_bfloat162, "bf16x2", kgen::u32, "r")
#elif defined(__CUDACC_RTC__) || defined(__HIP__)
KGEN_LOOPED_ADD(__nv_bfloat16, kgen::u16)
KGEN_LOOPED_ADD(__nv_bfloat162, kgen::u32)
#endif
#undef KGEN_NATIVE_ADD
#undef KGEN_LOOPED_ADD
