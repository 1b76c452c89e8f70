// Words of FP8 or FP4 codes, times their block's scale, as pairs of bf16 for the matrix
// instructions.
//
// The order is the same on every target. Pair i of a word of FP8 holds its codes 2i and 2i + 1, and
// pair i of a word of E2M1 holds its codes i and i + 4. The first of the two is the low half.
// Results are exact down to 2^-126, with NaN and infinity, but a zero may lose its sign.
#pragma once

#include "kgen/widen/values.cuh"

namespace kgen {

template <typename Element>
using Pairs = Vector<u32, 16 / Element::bits>;

// Made once for each scale byte, and then called for each word of its block. `Scale` is Unscaled,
// E8M0, SmallE8M0 or, for E2M1, E4M3. A result times `gain` is the code's value times its scale.
template <typename Element, typename Scale = Unscaled>
class Widener {
    static constexpr bool is_scaled = !is_same<Scale, Unscaled>;
    u32 scale;

  public:
    static constexpr float gain = 1;

    __device__ explicit Widener(u32 byte = 0)
        : scale(widen::has_pair_arithmetic ? widen::scale_pair<Scale>(byte)
                                           : bit_cast<u32>(widen::scale_value<Scale>(byte))) {}

    __device__ __forceinline__ Pairs<Element> operator()(u32 codes) const {
        Packed<float, 4> values = widen::fp8_values<Element>(codes);
        if constexpr (is_scaled && !widen::has_pair_arithmetic)
            values = floats_from<4>([&](int i) { return values[i] * bit_cast<float>(scale); });
        Pairs<Element> pairs;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            pairs.items[i] = narrow::truncated_pair(values, i);
            if constexpr (is_scaled && widen::has_pair_arithmetic)
                pairs.items[i] = narrow::pair_fma(pairs.items[i], scale, 0);
        }
        return pairs;
    }
};

#if KGEN_WAVE == 32

// With its sign at bit 15 and the rest at bits 8 to 6, a code is the bf16 of its value times
// 2^-126. One multiplication undoes that and scales, where a bf16 can hold the two factors'
// product.
template <typename Scale>
class Widener<E2M1, Scale> {
    static constexpr u32 both = 0x00010001, two_to_126 = ((127 + 126) << 7) * both;
    u32 factor = two_to_126;

  public:
    static constexpr float gain = is_same<Scale, E4M3> ? 256 : 1;

    __device__ explicit Widener(u32 byte = 0) {
        if constexpr (is_same<Scale, E8M0>) {
            factor = widen::scale_pair<E8M0>(byte);
        } else if constexpr (is_same<Scale, SmallE8M0>) {
            factor = (byte + 126) * (both << 7);
        } else if constexpr (is_same<Scale, E4M3>) {
            u32 bits = bit_cast<u32>(widen::scale_value<E4M3>(byte) * (0x1p126f / gain));
            factor = high_halves(bits, bits);
        }
    }

    __device__ __forceinline__ Pairs<E2M1> operator()(u32 codes) const {
        // In each of these, two codes of a half have their signs six bits further from the rest.
        u32 low = widen::select_bits<0x0077 * both>(codes, codes << 6);
        u32 high = widen::select_bits<0x8800 * both>(codes, codes >> 6);
        Pairs<E2M1> pairs = {{low << 6, low << 2, high << 4, high}};
#pragma unroll
        for (u32 &pair : pairs.items) {
            pair &= 0x81c0 * both;
            if constexpr (is_same<Scale, E8M0>)
                pair = narrow::pair_fma(pair, two_to_126, 0);
            pair = narrow::pair_fma(pair, factor, 0);
        }
        return pairs;
    }
};

#elif defined(__gfx950__)

template <typename Scale>
class Widener<E2M1, Scale> {
    float scale;

  public:
    static constexpr float gain = 1;

    __device__ explicit Widener(u32 byte = 0) : scale(widen::scale_value<Scale>(byte)) {}

    __device__ __forceinline__ Pairs<E2M1> operator()(u32 codes) const {
        auto a = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(codes, 1.0f, 0) * scale;
        auto b = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(codes, 1.0f, 1) * scale;
        auto c = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(codes, 1.0f, 2) * scale;
        auto d = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(codes, 1.0f, 3) * scale;
        return {{bf16_pair(a[0], c[0]), bf16_pair(a[1], c[1]), bf16_pair(b[0], d[0]),
                 bf16_pair(b[1], d[1])}};
    }
};

#else

// With no arithmetic on pairs of bf16, the eight magnitudes are scaled once, and their low and high
// bytes are looked up four at a time.
template <typename Scale>
class Widener<E2M1, Scale> {
    Vector<u32, 2> lows, highs;

  public:
    static constexpr float gain = 1;

    __device__ explicit Widener(u32 byte = 0) {
        float scale = widen::scale_value<Scale>(byte);
        // Opaque, or two of these make one v_pk_mul_f32, which AMD's emulator gets wrong.
        auto values = floats_from<8>([&](int code) {
            return bit_cast<float>(opaque(bit_cast<u32>(decode<E2M1>(code) * scale)));
        });
#pragma unroll
        for (int i = 0; i < 2; i++) {
            u32 first = narrow::truncated_pair(values, 2 * i);
            u32 second = narrow::truncated_pair(values, 2 * i + 1);
            lows.items[i] = widen::pick_bytes(first, second, 0x06040200);
            highs.items[i] = widen::pick_bytes(first, second, 0x07050301);
        }
    }

    __device__ __forceinline__ Pairs<E2M1> operator()(u32 codes) const {
        Pairs<E2M1> pairs;
#pragma unroll
        for (int odd = 0; odd < 2; odd++) {
            u32 magnitudes = codes >> 4 * odd & 0x07070707, signs = codes << 4 * !odd & 0x80808080;
            u32 low = widen::pick_bytes(lows.items[0], lows.items[1], magnitudes);
            u32 high = widen::pick_bytes(highs.items[0], highs.items[1], magnitudes) ^ signs;
            pairs.items[odd] = widen::pick_bytes(low, high, 0x06020400);
            pairs.items[odd + 2] = widen::pick_bytes(low, high, 0x07030501);
        }
        return pairs;
    }
};

#endif

// E4M3 and E5M2 with no scale fit f16, which is cheaper to reach.
template <typename Element>
__device__ __forceinline__ Pairs<Element> widen_to_f16(u32 codes) {
    return {{widen::f16_pair_of<Element, 0>(codes), widen::f16_pair_of<Element, 1>(codes)}};
}

// So does NVFP4, divided by `gain`. This takes the scale bytes of two blocks at once.
class Nvfp4ToF16 {
    u32 factors;

  public:
    static constexpr float gain = 128;

    __device__ explicit Nvfp4ToF16(u32 bytes)
        : factors(widen::f16_pair_product(widen::f16_pair_of<E4M3, 0>(bytes), 0x58005800)) {}

    // With its sign at bit 15 and the rest at bits 11 to 9, a code is its value times 2^-14.
    __device__ __forceinline__ Pairs<E2M1> operator()(u32 codes, int block) const {
        u32 even = widen::select_bits<0x0e0e0e0e>(codes << 1, codes << 4);
        u32 odd = widen::select_bits<0x0e0e0e0e>(codes >> 3, codes);
        Pairs<E2M1> pairs = {{even << 8, odd << 8, even, odd}};
#pragma unroll
        for (u32 &pair : pairs.items)
            pair = widen::f16_pair_product(pair & 0x8e008e00, widen::half_twice(factors, block));
        return pairs;
    }
};

} // namespace kgen
