// <cuda_fp16.h> and <cuda_bf16.h>. Sums and products are rounded once, as on NVIDIA, since all go
// through a fused multiply-add. Most functions are templates: they cost nothing until they are
// used, and give way to a kernel's own stand-ins for old GPUs.
#pragma once

#include "kgen/cuda/runtime.cuh"

namespace kgen::floats {

template <typename T>
struct alignas(4) Pair {
    T x, y;

    Pair() = default;
    __device__ Pair(T low, T high) : x(low), y(high) {}
};

template <typename T>
struct Raw {
    u16 x;

    Raw() = default;
    __device__ constexpr Raw(u16 bits) : x(bits) {}
    __device__ Raw(T value) : x(value.bits) {}
    __device__ operator T() const { return bit_cast<T>(x); }
};

} // namespace kgen::floats

namespace kgen::narrow {

using floats::Pair;

// Each member exists only for the types that it suits, which keeps the templates from all others.
template <typename T>
struct Traits {};
template <>
struct Traits<f16> {
    using Any = f16;
    using Single = f16;
    static constexpr u32 ones = 0x3c003c00;
};
template <>
struct Traits<bf16> {
    using Any = bf16;
    using Single = bf16;
    static constexpr u32 ones = 0x3f803f80;
};
template <typename T>
struct Traits<Pair<T>> {
    using Any = Pair<T>;
    using Both = Pair<T>;
    static constexpr u32 ones = Traits<T>::ones;
};

template <typename T>
using Any = typename Traits<T>::Any;
template <typename T>
using Single = typename Traits<T>::Single;
template <typename T>
using Both = typename Traits<T>::Both;

// The type of an operation in which one side may be a plain number.
template <typename A, typename B>
__device__ Any<A> common(A, B, int);
template <typename A, typename B>
__device__ Any<B> common(A, B, ...);
template <typename A, typename B>
using Common = decltype(common(A(), B(), 0));

constexpr u32 signs = 0x80008000;

template <typename T>
__device__ inline u32 bits_of(T x) {
    if constexpr (sizeof(T) == 2)
        return x.bits;
    else
        return bit_cast<u32>(x);
}

template <typename T>
__device__ inline T with_bits(u32 bits) {
    if constexpr (sizeof(T) == 2)
        return bit_cast<T>(u16(bits));
    else
        return bit_cast<T>(bits);
}

// Applies a function of floats to a value, or to each side of a pair.
template <typename T, typename Function, typename... Rest>
__device__ inline T in_float(Function function, T first, Rest... rest) {
    if constexpr (sizeof(T) == 2)
        return T(function(float(first), float(rest)...));
    else
        return {in_float(function, first.x, rest.x...), in_float(function, first.y, rest.y...)};
}

template <typename T>
__device__ inline T fused(T a, T b, T c) {
#if defined(__CUDACC_RTC__)
#define KGEN_FUSED(Type, suffix, Bits, kind)                                                       \
    if constexpr (is_same<T, Type>) {                                                              \
        Bits d;                                                                                    \
        asm("fma.rn." suffix " %0, %1, %2, %3;"                                                    \
            : "=" kind(d)                                                                          \
            : kind(bit_cast<Bits>(a)), kind(bit_cast<Bits>(b)), kind(bit_cast<Bits>(c)));          \
        a = bit_cast<T>(d);                                                                        \
    }
    KGEN_FUSED(f16, "f16", u16, "h")
    KGEN_FUSED(bf16, "bf16", u16, "h")
    KGEN_FUSED(Pair<f16>, "f16x2", u32, "r")
    KGEN_FUSED(Pair<bf16>, "bf16x2", u32, "r")
#undef KGEN_FUSED
    return a;
#elif defined(__HIP__)
    if constexpr (is_same<T, f16>)
        return bit_cast<f16>(
            __builtin_fmaf16(bit_cast<_Float16>(a), bit_cast<_Float16>(b), bit_cast<_Float16>(c)));
    else if constexpr (is_same<T, bf16>)
        return fmaf(a, b, c);
    else
        return {fused(a.x, b.x, c.x), fused(a.y, b.y, c.y)};
#else
    return in_float([](double x, double y, double z) { return x * y + z; }, a, b, c);
#endif
}

template <typename T>
__device__ inline T add(T a, T b) {
    return fused(a, with_bits<T>(Traits<T>::ones), b);
}

template <typename T>
__device__ inline T subtract(T a, T b) {
    return fused(b, with_bits<T>(Traits<T>::ones | signs), a);
}

template <typename T>
__device__ inline T multiply(T a, T b) {
    return fused(a, b, with_bits<T>(signs));
}

template <typename T>
__device__ inline T divide(T a, T b) {
    return in_float([](float x, float y) { return x / y; }, a, b);
}

} // namespace kgen::narrow

namespace kgen::floats {

// NOLINTBEGIN(bugprone-macro-parentheses): it takes a type or an operator
#define KGEN_OPERATOR(symbol, function)                                                            \
    template <typename T>                                                                          \
    __device__ narrow::Any<T> operator symbol(T a, T b) {                                          \
        return narrow::function(a, b);                                                             \
    }                                                                                              \
    template <typename T>                                                                          \
    __device__ narrow::Any<T> &operator symbol##=(T &a, Exactly<T> b) {                            \
        return a = narrow::function(a, b);                                                         \
    }
KGEN_OPERATOR(+, add)
KGEN_OPERATOR(-, subtract)
KGEN_OPERATOR(*, multiply)
KGEN_OPERATOR(/, divide)
#undef KGEN_OPERATOR

template <typename T>
__device__ narrow::Any<T> operator-(T a) {
    return narrow::with_bits<T>(narrow::bits_of(a) ^ narrow::signs);
}

template <typename T>
__device__ narrow::Any<T> operator+(T a) {
    return a;
}

#define KGEN_STEP(symbol, function)                                                                \
    template <typename T>                                                                          \
    __device__ narrow::Any<T> &operator symbol(T &a) {                                             \
        return a = narrow::function(a, narrow::with_bits<T>(narrow::Traits<T>::ones));             \
    }                                                                                              \
    template <typename T>                                                                          \
    __device__ narrow::Any<T> operator symbol(T &a, int) {                                         \
        T before = a;                                                                              \
        operator symbol(a);                                                                        \
        return before;                                                                             \
    }
KGEN_STEP(++, add)
KGEN_STEP(--, subtract)
#undef KGEN_STEP
// NOLINTEND(bugprone-macro-parentheses)

// Single values compare as floats. Pairs must agree on both sides.
#define KGEN_COMPARISON(symbol)                                                                    \
    template <typename T>                                                                          \
    __device__ bool operator symbol(Pair<T> a, Pair<T> b) {                                        \
        return a.x symbol b.x && a.y symbol b.y;                                                   \
    }
KGEN_COMPARISON(==)
KGEN_COMPARISON(!=)
KGEN_COMPARISON(<)
KGEN_COMPARISON(<=)
KGEN_COMPARISON(>)
KGEN_COMPARISON(>=)
#undef KGEN_COMPARISON

} // namespace kgen::floats

using __half = kgen::f16;
using half = kgen::f16;
using __half2 = kgen::floats::Pair<kgen::f16>;
using half2 = kgen::floats::Pair<kgen::f16>;
using __half_raw = kgen::floats::Raw<kgen::f16>;
using __nv_bfloat16 = kgen::bf16;
using nv_bfloat16 = kgen::bf16;
using __hip_bfloat16 = kgen::bf16;
using __nv_bfloat162 = kgen::floats::Pair<kgen::bf16>;
using nv_bfloat162 = kgen::floats::Pair<kgen::bf16>;
using __hip_bfloat162 = kgen::floats::Pair<kgen::bf16>;
using __nv_bfloat16_raw = kgen::floats::Raw<kgen::bf16>;

#include "kgen/cuda/half_functions.cuh"
