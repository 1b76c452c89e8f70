// Words of unsigned 8-, 4- or 2-bit codes, less a zero point and times a scale, as pairs of f16 or
// bf16 for the matrix instructions.
//
// The order is the same on every target. Of a word's n pairs, pair i holds its codes 2i and 2i + 1
// if they are bytes, and else its codes i and i + n. The first of the two is the low half.
#pragma once

#include "kgen/narrow/pairs.cuh"

namespace kgen {

namespace integers {

// The CPU targets use the software of the GPUs that have their number of lanes.
template <typename T>
constexpr bool has_pair_arithmetic = is_same<T, f16> || wave_size == 32;

// Either b is 1 or c is 0, so it rounds once whether or not it is fused.
template <typename T>
__device__ inline u32 pair_fma(u32 a, u32 b, u32 c) {
    if constexpr (is_same<T, bf16>)
        return narrow::pair_fma(a, b, c);
#if defined(__HIP__)
    using Halves = _Float16 __attribute__((ext_vector_type(2)));
    return bit_cast<u32>(bit_cast<Halves>(a) * bit_cast<Halves>(b) + bit_cast<Halves>(c));
#elif defined(__CUDACC__)
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
#else
    Packed<f16, 6> x = {{a, b, c}};
    return f16_pair(fmaf(x[0], x[2], x[4]), fmaf(x[1], x[3], x[5]));
#endif
}

// (word & mask) | others. With two constants, a compiler makes two instructions of it.
template <u32 mask>
__device__ inline u32 masked_into(u32 word, u32 others) {
#if defined(__CUDACC__) && !defined(__HIP__)
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(word) : "n"(mask), "r"(others));
    return word;
#else
    return (word & mask) | others;
#endif
}

// A code goes into the mantissa of a power of two, where its lowest bit is worth 1. Taking away the
// same with the zero point leaves their difference.
template <typename T, int bits>
class InPairs {
    static constexpr int count = 16 / bits, mantissa = is_same<T, f16> ? 10 : 7;
    static constexpr u32 both = 0x00010001, one = (is_same<T, f16> ? 0x3c00 : 0x3f80) * both;
    static constexpr u32 minus = 0x8000 * both;

    // Codes that one shift of the word serves. Each place needs an offset of its own.
    static constexpr int places = mantissa >= 2 * bits ? 2 : 1;

    u32 scales, offsets[places];

    __device__ static constexpr u32 power(int place) {
        return one + ((mantissa - place * bits) << mantissa) * both;
    }

  public:
    __device__ __forceinline__ InPairs(T scale, u32 zero_point) : scales(scale.bits * both) {
#pragma unroll
        for (int place = 0; place < places; place++)
            offsets[place] = zero_point * (both << place * bits) + (power(place) | minus);
    }

    __device__ __forceinline__ Vector<u32, count> unscaled(u32 word) const {
        constexpr u32 mask = ((1 << bits) - 1) * both;
        Vector<u32, count> pairs;
#pragma unroll
        for (int i = 0; i < count; i++) {
            int place = i % places;
            u32 raised, shifted = word >> (i - place) * bits;
            if constexpr (bits == 8)
                raised = i ? permute_bytes<0x5352>(word, power(0))
                           : permute_bytes<0x5150>(word, power(0));
            else
                raised = place ? masked_into<(mask << bits)>(shifted, power(1))
                               : masked_into<mask>(shifted, power(0));
            pairs.items[i] = pair_fma<T>(raised, one, offsets[place]);
        }
        return pairs;
    }

    __device__ __forceinline__ Vector<u32, count> operator()(u32 word) const {
        Vector<u32, count> pairs = unscaled(word);
#pragma unroll
        for (u32 &pair : pairs.items)
            pair = pair_fma<T>(pair, scales, minus);
        return pairs;
    }
};

// Of numbers whose NaNs have nothing in their low halves, which spares software the test for them.
__device__ inline u32 rounded_pair(float low, float high) {
#if KGEN_WAVE == 32 || defined(__gfx950__)
    return bf16_pair(low, high);
#else
    auto carried = [](u32 bits) { return bits + 0x7fff + (bits >> 16 & 1); };
    return high_halves(carried(bit_cast<u32>(low)), carried(bit_cast<u32>(high)));
#endif
}

// For bf16, where a code does not fit its mantissa or the target has no arithmetic on it. The power
// of two is small enough for its product with the scale to be exact.
template <int bits>
class InFloats {
    static constexpr int count = 16 / bits;
    static constexpr float power = wave_size == 32 ? 0x1p15f : 0; // AMD converts a byte directly

    float scale, offset;

    __device__ __forceinline__ static float raised(u32 word, int pair, int half) {
        int code = bits == 8 ? 2 * pair + half : pair + half * count, in_byte = 8 / bits;
        u32 bytes = word >> code % in_byte * bits & ((1 << bits) - 1) * 0x01010101u;
        if constexpr (power == 0)
            return float(bytes >> code / in_byte * 8 & 0xff);
        u32 high = bit_cast<u32>(power);
        return bit_cast<float>(code / in_byte == 0   ? permute_bytes<0x7604>(bytes, high)
                               : code / in_byte == 1 ? permute_bytes<0x7614>(bytes, high)
                               : code / in_byte == 2 ? permute_bytes<0x7624>(bytes, high)
                                                     : permute_bytes<0x7634>(bytes, high));
    }

  public:
    __device__ InFloats(bf16 scale, u32 zero_point)
        : scale(to_float(scale)), offset(-power - float(zero_point)) {}

    __device__ __forceinline__ Vector<u32, count> unscaled(u32 word) const {
        Vector<u32, count> pairs;
#pragma unroll
        for (int i = 0; i < count; i++)
            pairs.items[i] = narrow::truncated_pair(
                floats_from<2>([&](int half) { return raised(word, i, half) + offset; }), 0);
        return pairs;
    }

    __device__ __forceinline__ Vector<u32, count> operator()(u32 word) const {
        Vector<u32, count> pairs;
#pragma unroll
        for (int i = 0; i < count; i++)
            pairs.items[i] = rounded_pair(fmaf(raised(word, i, 0), scale, offset * scale),
                                          fmaf(raised(word, i, 1), scale, offset * scale));
        return pairs;
    }
};

} // namespace integers

// Made once from a scale of type T, below 2^112, and a zero point. Called with a word, it gives
// (code - zero point) * scale, rounded once. unscaled(word) gives the differences, exactly.
template <typename T, int bits>
using IntegerWidener = Either<integers::has_pair_arithmetic<T> && (is_same<T, f16> || bits < 8),
                              integers::InPairs<T, bits>, integers::InFloats<bits>>;

// From pairs of the elements i and i + n to pairs of neighbours.
template <int n>
__device__ __forceinline__ Vector<u32, n> unzipped(const Vector<u32, n> &pairs) {
    Vector<u32, n> neighbours = pairs;
#pragma unroll
    for (int i = 0; i < n / 2; i++) {
        neighbours.items[i] = low_halves(pairs.items[2 * i], pairs.items[2 * i + 1]);
        neighbours.items[i + n / 2] = high_halves(pairs.items[2 * i], pairs.items[2 * i + 1]);
    }
    return neighbours;
}

// The other way.
template <int n>
__device__ __forceinline__ Vector<u32, n> zipped(const Vector<u32, n> &neighbours) {
    Vector<u32, n> pairs = neighbours;
#pragma unroll
    for (int i = 0; i < n / 2; i++) {
        pairs.items[2 * i] = low_halves(neighbours.items[i], neighbours.items[i + n / 2]);
        pairs.items[2 * i + 1] = high_halves(neighbours.items[i], neighbours.items[i + n / 2]);
    }
    return pairs;
}

} // namespace kgen
