// Each format's slices for kgen/skinny.cuh, and how they are multiplied.
#pragma once

#include "../layout.cuh"
#include "kgen/skinny.cuh"
#include "kgen/widen.cuh"

namespace gemm {

// A unit is one or two chunks for each of the four groups of lanes.
constexpr int slice_chunks = SKINNY_SLICE_CHUNKS, unit_chunks = 4 * slice_chunks;
constexpr int unit_elements = unit_chunks * chunk_elements,
              unit_blocks = unit_elements / block_size;

struct Slice {
    Chunk chunks[slice_chunks];
    u32 scales; // one byte, or nvfp4's two
};

// Part `part` of a slice as four pairs of 16-bit floats.
constexpr bool widens_to_f16 = has_factors && SKINNY_WIDENS_TO_F16;

template <typename Element, typename Scale>
__device__ __forceinline__ matrix::Piece<4> widened(const Slice &slice, int part) {
    const u32 *words = slice.chunks[part * 8 / chunk_elements].items;
    part %= chunk_elements / 8;
    if constexpr (is_nvfp4 && widens_to_f16) {
        return Nvfp4ToF16(slice.scales)(words[part], part / 2);
    } else if constexpr (element_bits == 4) {
        u32 scale = is_nvfp4 ? slice.scales >> part / 2 * 8 & 255 : slice.scales;
        return Widener<Element, Scale>(scale)(words[part]);
    } else {
        auto widen = [&](u32 word) {
            if constexpr (widens_to_f16)
                return widen_to_f16<Element>(word);
            else
                return Widener<Element, Scale>(slice.scales)(word);
        };
        auto low = widen(words[2 * part]), high = widen(words[2 * part + 1]);
        return {{low.items[0], low.items[1], high.items[0], high.items[1]}};
    }
}

#if FORMAT == FORMAT_NVFP4
using Scale = E4M3;
constexpr float gain = widens_to_f16 ? Nvfp4ToF16::gain : Widener<E2M1, E4M3>::gain;
constexpr float sum_gain = gain * gain;
#elif FORMAT == FORMAT_MXFP4 || FORMAT == FORMAT_MXFP8
using Scale = E8M0;
constexpr float sum_gain = 1;
#else
using Scale = Unscaled;
constexpr float sum_gain = 1;
#endif

template <typename WeightScale, typename Sums>
__device__ __forceinline__ void multiply_widened(Sums &sums, const Slice *weights,
                                                 const Slice *tokens) {
    skinny::multiply_parts<slice_chunks * chunk_elements / 8>(
        sums, [&](int i, int part) { return widened<BElement, WeightScale>(weights[i], part); },
        [&](int i, int part) { return widened<AElement, Scale>(tokens[i], part); },
        [](matrix::Sums &sum, const auto &weight, const auto &token) {
            if constexpr (widens_to_f16)
                matrix::multiply<f16>(sum, weight, token);
            else
                matrix::multiply<bf16>(sum, weight, token);
        });
}

using SliceCodes = matrix::Piece<4 * slice_chunks>;

__device__ __forceinline__ SliceCodes codes_of(const Slice &slice) {
    SliceCodes codes;
#pragma unroll
    for (int i = 0; i < 4 * slice_chunks; i++)
        codes.items[i] = slice.chunks[i / 4].items[i % 4];
    return codes;
}

template <typename Sums, int count>
__device__ __forceinline__ void multiply_slices(Sums &sums, const Slice (&weights)[count],
                                                const Slice *tokens) {
#if SKINNY_IS_NATIVE && (FORMAT == FORMAT_MXFP4 || FORMAT == FORMAT_MXFP8)
    skinny::multiply_parts<1>(
        sums, [&](int i, int) { return weights[i]; }, [&](int i, int) { return tokens[i]; },
        [](matrix::Sums &sum, const Slice *weight, const Slice &token) {
            matrix::multiply_scaled<BElement, AElement>(sum, codes_of(*weight), weight->scales,
                                                        codes_of(token), token.scales);
        });
#elif SKINNY_IS_NATIVE
    skinny::multiply_parts<1>(
        sums, [&](int i, int) { return codes_of(weights[i]); },
        [&](int i, int) { return codes_of(tokens[i]); },
        [](matrix::Sums &sum, const auto &weight, const auto &token) {
            matrix::multiply<BElement, AElement>(sum, weight, token);
        });
#else
    // Weights nearly always have scales of 2 or less, which cost a fifth less to apply.
    if constexpr (FORMAT == FORMAT_MXFP4 && wave_size == 32) {
        u32 largest = 0;
#pragma unroll
        for (const Slice &weight : weights)
            largest = max(largest, weight.scales);
        if (!wave_ballot(largest > SmallE8M0::largest))
            return multiply_widened<SmallE8M0>(sums, weights, tokens);
    }
    multiply_widened<Scale>(sums, weights, tokens);
#endif
}

} // namespace gemm
