// The Hadamard transform of each 16 elements, by butterflies of stride 1, 2, 4 and 8.
#pragma once

#include "kgen/packed.cuh"

namespace kgen::quantize {

template <int stride, int N>
__device__ __forceinline__ Packed<float, N> butterflies(const Packed<float, N> &v) {
    return floats_from<N>(
        [&](int i) { return i & stride ? v[i ^ stride] - v[i] : v[i] + v[i ^ stride]; });
}

// Four times the transform, after negating the elements whose bit is set in `negated`. With 8
// elements a thread, an even lane and the next one hold the 16.
template <u32 negated = 0, typename T, int N>
__device__ __forceinline__ Packed<float, N> hadamard_sums(const Packed<T, N> &run) {
    static_assert(N >= 16 || negated == 0, "a thread must hold all 16 to know their signs");
    auto sums = floats_from<N>([&](int i) { return negated >> i % 16 & 1 ? -run[i] : run[i]; });
    sums = butterflies<4>(butterflies<2>(butterflies<1>(sums)));
    if constexpr (N >= 16) {
        return butterflies<8>(sums);
    } else {
        float sign = lane() % 2 ? -1.0f : 1.0f;
        return floats_from<N>([&](int i) {
            return fmaf(sums[i], sign, bit_cast<float>(quad_swap<1>(sums.words[i])));
        });
    }
}

constexpr u32 nvfp4_negated = 0b1101'0111'1110'1000;

template <int N>
__device__ __forceinline__ Packed<bf16, N> nvfp4_hadamard(const Packed<bf16, N> &run) {
    Packed<float, N> sums = hadamard_sums<nvfp4_negated>(run);
    Packed<bf16, N> rounded;
#pragma unroll
    for (int i = 0; i < N / 2; i++)
        rounded.words[i] = bf16_pair(sums[2 * i] * 0.25f, sums[2 * i + 1] * 0.25f);
    return rounded;
}

} // namespace kgen::quantize
