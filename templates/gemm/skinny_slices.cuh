// Each format's slices for kgen/skinny.cuh: how they are fetched, and how they are multiplied.
#pragma once

#include "kgen/skinny.cuh"
#include "kgen/widen.cuh"
#include "layout.cuh"

namespace gemm {

// A unit is a chunk for each of the four groups of lanes, or two where an instruction takes two.
constexpr int slice_chunks = SKINNY_SLICE_CHUNKS, unit_chunks = 4 * slice_chunks;
constexpr int unit_elements = unit_chunks * chunk_elements;

struct Slice {
    Chunk chunks[slice_chunks];
    u32 scales; // one byte, or nvfp4's two
};

template <typename Operand>
__device__ inline bool can_load_scales(const Operand &x) {
    return !is_nvfp4 || is_aligned<u16>(x.scales);
}

template <bool is_inside, typename Operand>
__device__ __forceinline__ Slice load_slice(const Operand &x, u32 row, u32 unit) {
    Slice slice = {};
#pragma unroll
    for (int i = 0; i < slice_chunks; i++) {
        u32 chunk = unit * unit_chunks + 4 * i + matrix::group();
        slice.chunks[i] = is_inside
                              ? load_once(reinterpret_cast<const Chunk *>(x.chunk_address(row, chunk)))
                              : x.load_chunk(row, chunk);
    }
    constexpr u32 unit_blocks = unit_elements / block_size;
    u32 block = unit * unit_blocks + matrix::group() * unit_blocks / 4;
    if constexpr (is_nvfp4)
        slice.scales = is_inside ? *reinterpret_cast<const u16 *>(x.scale_address(row, block))
                                 : x.load_scale(row, block) | x.load_scale(row, block + 1) << 8;
    else if constexpr (is_mx)
        slice.scales = is_inside ? *x.scale_address(row, block) : x.load_scale(row, block);
    return slice;
}

// The block's threads share out the cache lines of `count` units of `rows` rows.
template <int rows, int count, typename Operand>
__device__ __forceinline__ void prefetch_units(const Operand &x, u32 first_row, u32 unit, u32 granule) {
    constexpr u32 code_lines = (count * unit_chunks + 7) / 8;
#pragma unroll
    for (u32 first = 0; first < rows * code_lines; first += KGEN_THREADS) {
        u32 i = first + threadIdx.x, row = i / code_lines;
        u32 chunk = unit * unit_chunks + i % code_lines * 8;
        if (Operand::is_shuffled) { // a line holds one chunk of each of eight rows
            chunk += row % 8;
            row -= row % 8;
        }
        if (row < rows && first_row + row < x.rows && chunk < x.chunks()) {
            const u8 *p = x.chunk_address(first_row + row, chunk);
            prefetch(p);
            if (granule <= 64) prefetch(p + 64);
            if (granule <= 32) { prefetch(p + 32); prefetch(p + 96); }
        }
    }
    constexpr u32 blocks = count * unit_elements / block_size;
    constexpr u32 apart = Operand::has_shuffled_scales ? 2 : 32;
    constexpr u32 scale_rows = Operand::has_shuffled_scales ? (rows + 15) / 16 : rows;
    constexpr u32 scale_lines = has_scales ? (blocks + apart - 1) / apart : 0;
#pragma unroll
    for (u32 first = 0; first < scale_rows * scale_lines; first += KGEN_THREADS) {
        u32 i = first + threadIdx.x, row = i % scale_rows * (rows / scale_rows);
        u32 block = i / scale_rows * apart;
        if (block < blocks && first_row + row < x.rows && unit * (blocks / count) + block < x.blocks())
            prefetch(x.scale_address(first_row + row, unit * (blocks / count) + block));
    }
}

// Part `part` of a slice as four pairs of 16-bit floats.
constexpr bool widens_to_f16 = FORMAT == FORMAT_FP8 && SKINNY_WIDENS_TO_F16;

template <typename Element, typename Scale>
__device__ __forceinline__ matrix::Piece<4> widened(const Slice &slice, int part) {
    const u32 *words = slice.chunks[0].items;
    if constexpr (element_bits == 4) {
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
constexpr float sum_gain = Widener<E2M1, E4M3>::gain * Widener<E2M1, E4M3>::gain;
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
    skinny::multiply_parts<chunk_elements / 8>(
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
        if (!wave_ballot(largest > 128))
            return multiply_widened<SmallE8M0>(sums, weights, tokens);
    }
    multiply_widened<Scale>(sums, weights, tokens);
#endif
}

} // namespace gemm
