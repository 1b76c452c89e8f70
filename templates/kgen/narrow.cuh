// Conversions to FP8 and FP4. They round to nearest even and saturate, and give the same bits on
// every target: by its own instruction where it has one, else in software.
#pragma once

#include "kgen/narrow/pairs.cuh"

namespace kgen {

namespace narrow {

#if __CUDA_ARCH__ >= 1000
#define KGEN_NVIDIA_FP4
#endif

// The CPU targets use the software of the GPUs that have their number of lanes.
#ifdef KGEN_NVIDIA_FP4
constexpr bool e2m1_uses_pairs = false;
#else
constexpr bool e2m1_uses_pairs = wave_size == 32;
#endif

#if defined(__gfx942__)
template <typename Element>
constexpr bool has_fp8_instruction = Element::is_fnuz;
#elif defined(__gfx950__) || __CUDA_ARCH__ >= 890
template <typename Element>
constexpr bool has_fp8_instruction = !Element::is_fnuz;
#else
template <typename Element>
constexpr bool has_fp8_instruction = false;
#endif

template <typename Element, bool may_be_nan>
__device__ inline u32 fp8_by_instruction(const Packed<float, 4> &run) {
    u32 codes = 0;
#if defined(__gfx942__) || defined(__gfx950__)
    // The instruction does not saturate, and the clamp loses a NaN.
    auto x = floats_from<4>([&](int i) {
        return __builtin_amdgcn_fmed3f(run[i], -Element::largest, Element::largest);
    });
    if constexpr (Element::mantissa_bits == 3) {
        codes = __builtin_amdgcn_cvt_pk_fp8_f32(x[0], x[1], codes, false);
        codes = __builtin_amdgcn_cvt_pk_fp8_f32(x[2], x[3], codes, true);
    } else {
        codes = __builtin_amdgcn_cvt_pk_bf8_f32(x[0], x[1], codes, false);
        codes = __builtin_amdgcn_cvt_pk_bf8_f32(x[2], x[3], codes, true);
    }
    if (may_be_nan &&
        (__builtin_isunordered(run[0], run[1]) || __builtin_isunordered(run[2], run[3])))
        for (int i = 0; i < 4; i++)
            if (run[i] != run[i])
                codes = (opaque(codes) & ~(0xffu << 8 * i)) | Element::nan << 8 * i;
#elif __CUDA_ARCH__ >= 890
#define KGEN_CONVERT(type)                                                                         \
    asm("{ .reg .b16 low, high; cvt.rn.satfinite." type ".f32 low, %2, %1;\n"                      \
        "  cvt.rn.satfinite." type ".f32 high, %4, %3; mov.b32 %0, {low, high}; }"                 \
        : "=r"(codes)                                                                              \
        : "f"(run[0]), "f"(run[1]), "f"(run[2]), "f"(run[3]))
    if constexpr (Element::mantissa_bits == 3)
        KGEN_CONVERT("e4m3x2");
    else
        KGEN_CONVERT("e5m2x2");
#undef KGEN_CONVERT
#endif
    return codes;
}

#if defined(__gfx950__)

// The instruction divides by 2^(exponent - 127).
template <int pair = 0, typename T>
__device__ inline u32 e2m1_by_instruction(const Packed<T, 8> &run, u32 exponent, u32 codes = 0) {
    using Pair = __bf16 __attribute__((ext_vector_type(2)));
    float scale = bit_cast<float>(exponent << 23);
    if constexpr (is_same<T, bf16>)
        codes = __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(codes, bit_cast<Pair>(run.words[pair]),
                                                          scale, pair);
    else
        codes = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(codes, run[2 * pair], run[2 * pair + 1],
                                                         scale, pair);
    if constexpr (pair < 3)
        codes = e2m1_by_instruction<pair + 1>(run, exponent, codes);
    return codes;
}

#elif defined(KGEN_NVIDIA_FP4)

__device__ inline u32 e2m1_by_instruction(const Packed<float, 8> &run) {
    u32 codes;
    asm("{ .reg .b8 a, b, c, d;\n"
        "  cvt.rn.satfinite.e2m1x2.f32 a, %2, %1; cvt.rn.satfinite.e2m1x2.f32 b, %4, %3;\n"
        "  cvt.rn.satfinite.e2m1x2.f32 c, %6, %5; cvt.rn.satfinite.e2m1x2.f32 d, %8, %7;\n"
        "  mov.b32 %0, {a, b, c, d}; }"
        : "=r"(codes)
        : "f"(run[0]), "f"(run[1]), "f"(run[2]), "f"(run[3]), "f"(run[4]), "f"(run[5]), "f"(run[6]),
          "f"(run[7]));
    return codes;
}

#endif

} // namespace narrow

// The first element is in the lowest bits.
template <typename Element, int N>
using Codes = Vector<u32, N * Element::bits / 32>;

// N is a multiple of 4. Unless `may_be_nan`, a NaN gives any code.
template <typename Element, bool may_be_nan = true, int N>
__device__ __forceinline__ Codes<Element, N> encode_fp8(const Packed<float, N> &run) {
    Codes<Element, N> codes;
#pragma unroll
    for (int i = 0; i < N / 4; i++) {
        Packed<float, 4> four = run.template part<4>(i);
        if constexpr (narrow::has_fp8_instruction<Element>)
            codes.items[i] = narrow::fp8_by_instruction<Element, may_be_nan>(four);
        else
            codes.items[i] = narrow::fp8_in_software<Element>(four);
    }
    return codes;
}

// The codes of run * 2^(127 - exponent), for an exponent of 0 to 253. N is a multiple of 8. A NaN
// spoils its word, and so, unless `may_overflow`, does a product of 7 or more.
template <bool may_overflow = true, typename T, int N>
__device__ __forceinline__ Codes<E2M1, N> encode_fp4(const Packed<T, N> &run, u32 exponent = 127) {
    Codes<E2M1, N> codes;
    float gain = power_of_two(127 - int(exponent));
    auto each_eight = [&](auto encode) {
#pragma unroll
        for (int i = 0; i < N / 8; i++)
            codes.items[i] = encode(run.template part<8>(i));
    };
    [[maybe_unused]] auto scaled = [&](Packed<T, 8> x) {
        return floats_from<8>([&](int i) { return x[i] * gain; });
    };
#if defined(__gfx950__)
    // The instruction is never left to decide what a denormal element or scale means.
    if (exponent > 2)
        each_eight([&](auto x) { return narrow::e2m1_by_instruction(x, exponent); });
    else
        each_eight([&](auto x) { return narrow::e2m1_by_instruction(scaled(x), 127); });
#elif defined(KGEN_NVIDIA_FP4)
    each_eight([&](auto x) { return narrow::e2m1_by_instruction(scaled(x)); });
#else
    each_eight([&](auto x) {
        if constexpr (narrow::e2m1_uses_pairs)
            return narrow::e2m1_in_pairs<may_overflow>(x, gain);
        else
            return narrow::e2m1_in_floats(x, gain);
    });
#endif
    return codes;
}

// Rounds away from zero if `draw`, which is below 2^16, and the 16-bit fraction add up to one.
__device__ inline u32 encode_fp4_at_random(float x, u32 draw) {
    u32 position = bit_cast<u32>(narrow::e2m1_position(x, 1, 0x1p7f));
    return ((position + draw) >> 16 & 7) | (bit_cast<u32>(x) >> 28 & 8);
}

} // namespace kgen
