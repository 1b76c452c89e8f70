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

// Storage only: compute in float, through to_float and from_float.
struct f16 {
    u16 bits;
};
struct bf16 {
    u16 bits;
};

constexpr int wave_size = KGEN_WAVE;

// N elements that are loaded or stored as one. Its address must be a multiple of its size.
template <typename T, int N>
struct alignas(sizeof(T) * N) Vector {
    T items[N];
};

template <typename A, typename B>
constexpr bool is_same = false;
template <typename A>
constexpr bool is_same<A, A> = true;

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
