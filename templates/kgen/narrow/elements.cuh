// The narrow types, and conversions to and from them that need no special instruction.
#pragma once

#include "kgen/packed.cuh"

namespace kgen {

// For a power of -126 to 127.
__device__ inline float power_of_two(int power) {
    return bit_cast<float>(u32(power + 127) << 23);
}

template <int exponent, int mantissa, int exponent_bias, int largest_value, bool fnuz = false>
struct Narrow {
    static constexpr int bits = 1 + exponent + mantissa, mantissa_bits = mantissa;
    static constexpr int bias = exponent_bias;
    static constexpr float largest = largest_value;
    static constexpr bool is_fnuz = fnuz; // one zero, and NaN in the other's place
    static constexpr u32 sign = 1 << (bits - 1), nan = fnuz ? sign : sign - 1;
};

using E4M3 = Narrow<4, 3, 7, 448>;
using E5M2 = Narrow<5, 2, 15, 57344>;
using E4M3Fnuz = Narrow<4, 3, 8, 240, true>;
using E5M2Fnuz = Narrow<5, 2, 16, 57344, true>;
using E2M1 = Narrow<2, 1, 1, 6>;

// The value of a code that stands for a finite number.
template <typename Element>
__device__ inline float decode(u32 code) {
    u32 magnitude = (code & (Element::sign - 1)) << (23 - Element::mantissa_bits);
    u32 sign = (code & Element::sign) << (32 - Element::bits);
    return bit_cast<float>(sign | magnitude) * power_of_two(127 - Element::bias);
}

namespace narrow {

// Adding a power of two whose last place is one step of the narrow type leaves the number of steps,
// rounded, in the low bits.
template <typename Element>
__device__ inline u32 fp8_in_software(float x) {
    constexpr u32 dropped = 23 - Element::mantissa_bits, least = (128 - Element::bias) << 23;
    float magnitude = fabsf(x) < Element::largest ? fabsf(x) : Element::largest;
    u32 binade = max(bit_cast<u32>(magnitude) & infinity_bits, least);
    u32 steps = bit_cast<u32>(magnitude + bit_cast<float>(binade + (dropped << 23)));
    u32 code = (steps + ((binade - least) >> dropped)) & 0x7f;
    if (code || !Element::is_fnuz)
        code |= bit_cast<u32>(x) >> 24 & 0x80;
    return x != x ? Element::nan : code;
}

template <typename Element>
__device__ inline u32 fp8_in_software(const Packed<float, 4> &run) {
    return fp8_in_software<Element>(run[0]) | fp8_in_software<Element>(run[1]) << 8 |
           fp8_in_software<Element>(run[2]) << 16 | fp8_in_software<Element>(run[3]) << 24;
}

// The e2m1 code of v = |x| * gain, before rounding, is min(2v, v + 2, v / 2 + 4, 7). This gives it
// plus `offset`, halved and rounded once, so the offset sets how many bits of fraction are left.
__device__ inline float e2m1_position(float x, float gain, float offset) {
    float low = fmaf(fabsf(x), gain, offset / 2);
    float middle = fmaf(fabsf(x), gain / 2, offset / 2 + 1);
    float high = fmaf(fabsf(x), gain / 4, offset / 2 + 2);
    return fminf(fminf(low, middle), fminf(high, offset / 2 + 3.5f));
}

template <typename T>
__device__ inline u32 e2m1_in_floats(const Packed<T, 8> &run, float gain) {
    u32 magnitudes = 0, tops = 0;
#pragma unroll
    for (int i = 7; i >= 0; i--) {
        magnitudes = magnitudes << 4 | (bit_cast<u32>(e2m1_position(run[i], gain, 0x1p23f)) & 7);
        tops = tops << 4 | bit_cast<u32>(run[i]) >> 28;
    }
    return magnitudes | (tops & 0x88888888);
}

} // namespace narrow

} // namespace kgen
