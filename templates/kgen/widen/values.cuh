// The values of FP8 codes and of scale bytes, NaN and infinity included, by each target's best
// means.
#pragma once

#include "kgen/narrow.cuh"

namespace kgen {

// Kinds of scale byte, beside E4M3.
struct Unscaled {};
struct E8M0 {};
struct SmallE8M0 { // one that the caller has seen to be at most `largest`
    static constexpr u32 largest = 128;
};

namespace widen {

// The CPU targets use the software of the GPUs that have their number of lanes.
constexpr bool has_pair_arithmetic = wave_size == 32;

// The bits of a where the mask is set, and of b elsewhere. Written out, it is merged with the masks
// that follow into more instructions.
template <u32 mask>
__device__ inline u32 select_bits(u32 a, u32 b) {
#if defined(__CUDACC__) && !defined(__HIP__)
    asm("lop3.b32 %0, %0, %1, %2, 0xe4;" : "+r"(a) : "r"(b), "n"(mask));
    return a;
#else
    return (a & mask) | (b & ~mask);
#endif
}

// Each byte of `picks` names a byte: 0 to 3 of a, 4 to 7 of b.
__device__ inline u32 pick_bytes(u32 a, u32 b, u32 picks) {
#ifdef __HIP__
    return __builtin_amdgcn_perm(b, a, picks);
#else
    u32 result = 0;
    for (int i = 0; i < 32; i += 8)
        result |= u32((u64(b) << 32 | a) >> 8 * (picks >> i & 7) & 0xff) << i;
    return result;
#endif
}

__device__ inline u32 f16_pair_product(u32 pair, u32 factors) {
#if defined(__HIP__)
    using Halves = _Float16 __attribute__((ext_vector_type(2)));
    return bit_cast<u32>(bit_cast<Halves>(pair) * bit_cast<Halves>(opaque(factors)));
#elif defined(__CUDACC__)
    asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(factors));
    return pair;
#else
    Packed<f16, 2> halves = {{pair}}, by = {{factors}};
    return f16_pair(halves[0] * by[0], halves[1] * by[1]);
#endif
}

// As a move, this costs nothing: it becomes a modifier of the instruction that reads it.
__device__ inline u32 half_twice(u32 pair, int half) {
#if defined(__CUDACC__) && !defined(__HIP__)
    u16 low, high;
    asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(pair));
    asm("mov.b32 %0, {%1, %1};" : "=r"(pair) : "h"(half ? high : low));
    return pair;
#else
    return (pair >> 16 * half & 0xffff) * 0x00010001;
#endif
}

// Of the two codes in one half of the word.
template <typename Element, int half>
__device__ inline u32 f16_pair_of(u32 codes) {
    static_assert(is_same<Element, E4M3> || is_same<Element, E5M2>, "only these fit f16");
    constexpr u32 to_high_bytes = half ? 0x3424 : 0x1404;
    u32 pair = permute_bytes<to_high_bytes>(codes, 0);
    if constexpr (is_same<Element, E4M3>) {
#if __CUDA_ARCH__ >= 890
        u16 halves[2];
        asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1]) : "r"(codes));
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(halves[half]));
#else
        pair >>= 1;
        pair += pair & 0x40004000;                 // carries the sign back to the top
        pair |= (pair + 0x00800080) & 0x40004000;  // only NaN carries into the exponent's top
        pair = f16_pair_product(pair, 0x5c005c00); // 256
#endif
    }
    return pair;
}

template <typename Element>
__device__ __forceinline__ Packed<float, 4> fp8_values(u32 codes) {
#if defined(__gfx942__) || defined(__gfx950__)
    if constexpr (narrow::has_fp8_instruction<Element>) {
        constexpr bool is_e4m3 = Element::mantissa_bits == 3;
        auto low = is_e4m3 ? __builtin_amdgcn_cvt_pk_f32_fp8(codes, false)
                           : __builtin_amdgcn_cvt_pk_f32_bf8(codes, false);
        auto high = is_e4m3 ? __builtin_amdgcn_cvt_pk_f32_fp8(codes, true)
                            : __builtin_amdgcn_cvt_pk_f32_bf8(codes, true);
        return floats_from<4>([&](int i) { return i < 2 ? low[i % 2] : high[i % 2]; });
    }
#endif
    if constexpr (Element::is_fnuz) {
        return floats_from<4>([&](int i) {
            u32 code = codes >> 8 * i & 0xff;
            return code == Element::nan ? bit_cast<float>(0x7fffffff) : decode<Element>(code);
        });
    } else {
        Packed<f16, 4> halves = {{f16_pair_of<Element, 0>(codes), f16_pair_of<Element, 1>(codes)}};
        return floats_from<4>([&](int i) { return halves[i]; });
    }
}

// Byte 0 of E8M0 is a denormal. Byte 255 would be infinity, and adding zero times itself makes NaN.
template <typename Scale>
__device__ inline float scale_value(u32 byte) {
    if constexpr (is_same<Scale, Unscaled>) {
        return 1;
    } else if constexpr (is_same<Scale, E4M3>) {
        return fp8_values<E4M3>(byte)[0];
    } else {
        float power = bit_cast<float>(max(byte << 23, 1u << 22));
        return is_same<Scale, E8M0> ? fmaf(power, 0.0f, power) : power;
    }
}

// The same in both halves of a pair of bf16, for E8M0.
template <typename Scale>
__device__ inline u32 scale_pair(u32 byte) {
    u32 powers = max(byte * 0x00800080, 0x00400040u);
    return is_same<Scale, E8M0> ? narrow::pair_fma(powers, 0, powers) : powers;
}

} // namespace widen

} // namespace kgen
