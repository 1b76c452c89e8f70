// Where an operand's codes and scales lie.
#pragma once

#include "format.cuh"
#include "kgen/memory.cuh"

namespace gemm {

constexpr int chunk_elements = 128 / element_bits;

// Rows are whole, aligned chunks, with no padding.
constexpr bool has_whole_rows = WHOLE_ROWS;

template <typename Type, bool shuffles_codes>
struct Operand {
    using Element = Type;
    static constexpr bool is_shuffled = shuffles_codes, has_shuffled_scales = SHUFFLE_SCALES;

    // Bytes from a chunk to the next of its row.
    static constexpr u32 chunk_stride = is_shuffled ? 256 : 16;

    const u8 *codes, *scales;
    u32 rows, k;

    __device__ u32 row_bytes() const {
        return element_bits == 4 ? (k + 1) / 2 : element_bits / 8 * k;
    }
    __device__ u32 chunks() const { return (k + chunk_elements - 1) / chunk_elements; }
    __device__ u32 blocks() const { return (k + block_size - 1) / block_size; }

    __device__ const u8 *chunk_address(u32 row, u32 chunk) const {
        u64 start =
            is_shuffled ? u64(row & ~15u) * row_bytes() + row % 16 * 16 : u64(row) * row_bytes();
        return codes + (start + u64(chunk) * chunk_stride);
    }

    // Shuffled scales lie in patches of 256 bytes, each for 32 rows and 8 blocks. A word of a patch
    // holds (row, block), (row + 16, block), (row, block + 4) and (row + 16, block + 4).
    __device__ const u8 *scale_address(u32 row, u32 block) const {
        if constexpr (has_shuffled_scales)
            return scales + ((u64(row / 32) * ((blocks() + 7) / 8) + block / 8) * 256 +
                             (block % 4 * 64 + row % 16 * 4 + block / 4 % 2 * 2 + row / 16 % 2));
        else
            return scales + (u64(row) * blocks() + block);
    }

    // Of any row and chunk. Elements outside the operand are zero, and are not read.
    __device__ __forceinline__ Chunk load_chunk(u32 row, u32 chunk) const {
        Chunk loaded = {};
        if (row >= rows || chunk >= chunks())
            return loaded;
        const u8 *address = chunk_address(row, chunk);
        u32 bits = min(k - chunk * chunk_elements, u32(chunk_elements)) * element_bits;
        if (has_whole_rows || (bits == 128 && is_aligned<Chunk>(address)))
            return load_once(reinterpret_cast<const Chunk *>(address));
#pragma unroll
        for (u32 i = 0; i < 16; i++)
            if (8 * i < bits)
                loaded.items[i / 4] |= u32(address[i] & (8 * i + 4 == bits ? 15 : 255))
                                       << i % 4 * 8;
        return loaded;
    }

    // Of any row and block. Outside the operand it is unit_scale, since padding may be NaN.
    __device__ u32 load_scale(u32 row, u32 block) const {
        return has_scales && row < rows && block < blocks() ? *scale_address(row, block)
                                                            : unit_scale;
    }
};

using A = Operand<AElement, false>;
using B = Operand<BElement, SHUFFLE_B>;

} // namespace gemm
