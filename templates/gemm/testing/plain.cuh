// An operand as its definition gives it. It shares no addressing or decoding with the paths.
#pragma once

#include "../format.cuh"
#include "kgen/testing.cuh"

namespace gemm {

__device__ inline float not_a_number() {
    return bit_cast<float>(0x7fc00000);
}

template <typename Element>
__device__ inline float value_of_code(u32 code) {
    if constexpr (is_same<Element, bf16>) {
        return bit_cast<float>(code << 16);
    } else {
        constexpr u32 one = 1 << Element::mantissa_bits;
        u32 magnitude = code % Element::sign, exponent = magnitude / one;
        u32 significand = magnitude % one + (exponent ? one : 0);
        float value = float(int(significand)) *
                      power_of_two(int(max(exponent, 1u)) - Element::bias - Element::mantissa_bits);
        if (is_same<Element, E5M2> && magnitude >= 0x7c)
            value = magnitude == 0x7c ? infinity() : not_a_number();
        if ((is_same<Element, E4M3> && magnitude == 0x7f) || (Element::is_fnuz && code == 0x80))
            value = not_a_number();
        return bit_cast<float>(bit_cast<u32>(value) | code / Element::sign << 31);
    }
}

__device__ inline float value_of_scale(u32 byte) {
    if (is_nvfp4)
        return value_of_code<E4M3>(byte);
    return byte == 255 ? not_a_number() : byte == 0 ? 0x1p-127f : power_of_two(int(byte) - 127);
}

template <typename Type, bool is_shuffled>
struct Plain {
    using Element = Type;

    u8 *codes, *scales;
    i64 rows, k;

    __device__ i64 blocks() const { return (k + block_size - 1) / block_size; }
    __device__ i64 padded_rows() const { return SHUFFLE_SCALES ? (rows + 255) / 256 * 256 : rows; }
    __device__ i64 padded_blocks() const {
        return SHUFFLE_SCALES ? (blocks() + 7) / 8 * 8 : blocks();
    }
    __device__ int length_of(i64 block) const {
        return int(min(k - block * block_size, i64(block_size)));
    }

    // A block's bytes are neighbours in either layout.
    __device__ u8 *codes_of(i64 row, i64 block) const {
        i64 width = (k * element_bits + 7) / 8, byte = block * block_size * element_bits / 8;
        if (is_shuffled)
            return codes + row / 16 * 16 * width + byte / 16 * 256 + row % 16 * 16;
        return codes + row * width + byte;
    }

    __device__ u8 &scale_of(i64 row, i64 block) const {
        if (SHUFFLE_SCALES)
            return scales[row / 32 * 32 * padded_blocks() + block / 8 * 256 + block % 4 * 64 +
                          row % 16 * 4 + block / 4 % 2 * 2 + row / 16 % 2];
        return scales[row * blocks() + block];
    }

    // Calls visit(t, value) for each element of the block, with its scale applied.
    template <typename Visit>
    __device__ __forceinline__ void for_each_value(i64 row, i64 block, Visit visit) const {
        const u8 *bytes = codes_of(row, block);
        float scale = has_scales ? value_of_scale(scale_of(row, block)) : 1;
        for (u32 i = 0, length = length_of(block); i < length; i++) {
            u32 code = element_bits == 16  ? reinterpret_cast<const u16 *>(bytes)[i]
                       : element_bits == 8 ? bytes[i]
                                           : bytes[i / 2] >> i % 2 * 4 & 15;
            visit(block * block_size + i, value_of_code<Element>(code) * scale);
        }
    }
};

using PlainA = Plain<AElement, false>;
using PlainB = Plain<BElement, SHUFFLE_B>;

} // namespace gemm
