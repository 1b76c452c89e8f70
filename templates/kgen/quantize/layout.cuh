// Where a result's codes and scales go.
#pragma once

#include "kgen/quantize/format.cuh"

namespace kgen::quantize {

// With `fits`, every run that is put lies inside the result, and lines are whole chunks.
template <bool shuffles_codes, bool fits = false>
struct Layout {
    u8 *codes, *scales;
    u32 lines, length;

    __device__ bool holds(u32 line, u32 at) const { return fits || (line < lines && at < length); }
    __device__ u32 line_bytes() const { return (length + codes_in_byte - 1) / codes_in_byte; }
    __device__ u32 blocks() const { return (length + block_size - 1) / block_size; }

    // Shuffled scales lie in patches of 256 bytes, each for 32 lines and 8 blocks.
    __device__ u32 patches_across() const { return (blocks() + 7) / 8; }

    __device__ u8 *code_address(u32 line, u32 byte) const {
        if constexpr (shuffles_codes)
            return codes + (u64(line & ~15u) * line_bytes() + u64(byte & ~15u) * 16 +
                            (line % 16 * 16 + byte % 16));
        else
            return codes + (u64(line) * line_bytes() + byte);
    }

    __device__ u8 *scale_address(u32 line, u32 block) const {
        if constexpr (SHUFFLE_SCALES)
            return scales + ((u64(line / 32) * patches_across() + block / 8) * 256 +
                             (block % 4 * 64 + line % 16 * 4 + block / 4 % 2 * 2 + line / 16 % 2));
        else
            return scales + (u64(line) * blocks() + block);
    }

    // Of the elements from `at` on, as far as the line goes.
    template <int count>
    __device__ __forceinline__ void put_codes(Vector<u32, count> words, u32 line, u32 at) const {
        if (!holds(line, at))
            return;
        using Piece = Vector < u32, count<4 ? count : 4>;
        constexpr u32 piece_count = (count + 3) / 4;
        u32 byte = at / codes_in_byte;
        u8 *address = code_address(line, byte);
        if (fits ? is_aligned<Piece>(codes)
                 : is_aligned<Piece>(address) && byte + sizeof words <= line_bytes()) {
            auto pieces = bit_cast<Vector<Piece, piece_count>>(words);
#pragma unroll
            for (u32 i = 0; i < piece_count; i++)
                reinterpret_cast<Piece *>(address)[i] = pieces.items[i];
        } else {
#pragma unroll
            for (u32 i = 0; i < sizeof words; i++)
                if (fits || i < line_bytes() - byte)
                    address[i] = u8(words.items[i / 4] >> i % 4 * 8);
        }
    }

    // Of a run of N.
    template <int N>
    __device__ void put_scales(u32 bytes, u32 line, u32 at) const {
        if (is_fp8 || !holds(line, at) || at % block_size)
            return;
        u8 *address = scale_address(line, at / block_size);
        bool has_two = N > block_size && at + block_size < length;
        if (has_two && is_aligned<u16>(address)) {
            *reinterpret_cast<u16 *>(address) = u16(bytes);
        } else {
            address[0] = u8(bytes);
            if (has_two)
                address[1] = u8(bytes >> 8);
        }
    }

    // Zeroes the shuffled scales that stand for no block. Every thread of the grid calls it once.
    __device__ void clear_padding() const {
        if (!SHUFFLE_SCALES || (lines % 256 == 0 && blocks() % 8 == 0))
            return;
        u64 across = patches_across(), whole_down = lines / 32, down = (lines + 31) / 32;
        u64 first = u64(blockIdx.x) * KGEN_THREADS + threadIdx.x;
        u64 step = u64(gridDim.x) * KGEN_THREADS;
        auto clear_if_unused = [&](u64 patch_down, u64 patch_across, u32 byte) {
            if (patch_down * 32 + byte % 2 * 16 + byte / 4 % 16 >= lines ||
                patch_across * 8 + byte / 2 % 2 * 4 + byte / 64 >= blocks())
                scales[(patch_down * across + patch_across) * 256 + byte] = 0;
        };
#pragma unroll 1
        for (u64 i = first; blocks() % 8 && i < whole_down * 256; i += step)
            clear_if_unused(i / 256, across - 1, i % 256);
#pragma unroll 1
        for (u64 i = first; lines % 32 && i < across * 256; i += step)
            clear_if_unused(whole_down, i / 256, i % 256);

        u8 *rest = scales + down * across * 256;
        u64 rest_bytes = -down % 8 * across * 256;
        auto clear_rest = [&](auto zero) {
#pragma unroll 1
            for (u64 i = first; i < rest_bytes / sizeof zero; i += step)
                reinterpret_cast<decltype(zero) *>(rest)[i] = zero;
        };
        if (is_aligned<Vector<u32, 4>>(rest))
            clear_rest(Vector<u32, 4>{});
        else
            clear_rest(u8(0));
    }
};

} // namespace kgen::quantize
