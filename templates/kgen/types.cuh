#pragma once

namespace kgen {

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

// In ordinary CUDA these are half and bfloat16, and convert by themselves. Otherwise they are for
// storage only: compute in float, through to_float and from_float.
#ifdef KGEN_ORDINARY_CUDA
#define KGEN_CONVERSIONS(Type)                                                                     \
    Type() = default;                                                                              \
    __device__ Type(float x);                                                                      \
    __device__ Type(double x);                                                                     \
    template <typename Integer, typename = decltype(Integer() % 2)>                                \
    __device__ Type(Integer x) : Type(double(x)) {}                                                \
    __device__ operator float() const;
#else
#define KGEN_CONVERSIONS(Type)
#endif

// Apart, or a kernel's call of its own to_float(half) would also find kgen's.
namespace floats {

struct f16 {
    u16 bits;
    KGEN_CONVERSIONS(f16)
};
struct bf16 {
    u16 bits;
    KGEN_CONVERSIONS(bf16)
};

} // namespace floats

using floats::bf16, floats::f16;

constexpr int wave_size = KGEN_WAVE;

// N elements that are loaded or stored as one. Its address must be a multiple of its size.
template <typename T, int N>
struct alignas(sizeof(T) * N) Vector {
    T items[N];
};

// One of the manifest's tensor maps. Take it as `const __grid_constant__ TensorMap name`.
struct alignas(64) TensorMap {
    u64 opaque[16];
};

template <typename A, typename B>
constexpr bool is_same = false;
template <typename A>
constexpr bool is_same<A, A> = true;

template <typename T>
struct Identity {
    using Type = T;
};

template <bool condition, typename Then, typename Else>
struct Choice : Identity<Then> {};
template <typename Then, typename Else>
struct Choice<false, Then, Else> : Identity<Else> {};

template <bool condition, typename Then, typename Else>
using Either = typename Choice<condition, Then, Else>::Type;

// A parameter of this type takes no part in deduction.
template <typename T>
using Exactly = typename Identity<T>::Type;

template <typename To, typename From>
__device__ inline To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From), "bit_cast keeps the size");
    union {
        From from;
        To to;
    } both = {from};
    return both.to;
}

} // namespace kgen
