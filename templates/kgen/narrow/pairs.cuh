// E2M1 from arithmetic on pairs of bf16, for GPUs that have that and no FP4 conversion.
#pragma once

#include "kgen/narrow/elements.cuh"

namespace kgen::narrow {

#if defined(__CUDACC__) && !defined(__HIP__)

__device__ inline u32 pair_fma(u32 a, u32 b, u32 c) {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

// Of numbers that are not negative.
__device__ inline u32 pair_min(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 900
    asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
#else
    asm("min.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
#endif
    return a;
}

#else

__device__ inline u32 pair_fma(u32 a, u32 b, u32 c) {
    Packed<bf16, 6> x = {{a, b, c}};
    return bf16_pair(fmaf(x[0], x[2], x[4]), fmaf(x[1], x[3], x[5]));
}

__device__ inline u32 pair_min(u32 a, u32 b) {
    return min(a & 0xffff, b & 0xffff) | min(a & 0xffff0000, b & 0xffff0000);
}

#endif

// A 1 in each half that is not zero.
__device__ inline u32 pair_is_nonzero(u32 a) {
#if __CUDA_ARCH__ >= 900
    return pair_min(a, 0x00010001);
#else
    return (((a & 0x7fff7fff) + 0x7fff7fff) | a) >> 15 & 0x00010001;
#endif
}

template <typename T, int N>
__device__ inline u32 truncated_pair(const Packed<T, N> &run, int pair) {
    if constexpr (is_same<T, bf16>)
        return run.words[pair];
    else
        return high_halves(bit_cast<u32>(run[2 * pair]), bit_cast<u32>(run[2 * pair + 1]));
}

// Truncated, with the last bit set if anything was lost. Rounding that to fewer bits gives what
// rounding the original would.
template <typename T, int N>
__device__ __forceinline__ Packed<bf16, N> magnitudes_rounded_to_odd(const Packed<T, N> &run) {
    if constexpr (is_same<T, bf16>) {
        return magnitudes_of(run);
    } else {
        Packed<bf16, N> pairs;
#pragma unroll
        for (int i = 0; i < N / 2; i++) {
            u32 lost = low_halves(bit_cast<u32>(run[2 * i]), bit_cast<u32>(run[2 * i + 1]));
            pairs.words[i] = (truncated_pair(run, i) & 0x7fff7fff) | pair_is_nonzero(lost);
        }
        return pairs;
    }
}

// As e2m1_position, in quarters from 32, where each half's low byte is the rounded code.
template <bool may_overflow, typename T>
__device__ inline u32 e2m1_in_pairs(const Packed<T, 8> &run, float gain) {
    constexpr u32 both = 0x00010001, one_half = 0x3f00 * both, thirty_two = 0x4200 * both;
    u32 gains = high_halves(bit_cast<u32>(gain), bit_cast<u32>(gain));
    u32 half = pair_fma(gains, one_half, 0);
    u32 quarter = pair_fma(half, one_half, 0);
    u32 eighth = pair_fma(quarter, one_half, 0);
    Packed<bf16, 8> magnitudes = magnitudes_rounded_to_odd(run);
    auto two_codes = [&](int pair) {
        u32 x = magnitudes.words[pair];
        u32 codes =
            pair_min(pair_fma(x, half, thirty_two), pair_fma(x, quarter, thirty_two + 2 * both));
        codes = pair_min(codes, pair_fma(x, eighth, thirty_two + 4 * both));
        return may_overflow ? pair_min(codes, thirty_two + 7 * both) : codes;
    };
    // A byte each for elements 0, 2, 1 and 3.
    auto four_codes = [&](int pair) {
        u32 signs = permute_bytes<0xfbd9>(truncated_pair(run, pair), truncated_pair(run, pair + 1));
        return permute_bytes<0x6240>(two_codes(pair), two_codes(pair + 1)) | (signs & 0x08080808);
    };
    u32 first = four_codes(0), second = four_codes(2);
    return low_halves(first, second) + high_halves(first, second) * 16;
}

} // namespace kgen::narrow
