// Where an expert's weights are, and their decoding in registers. docs/moe.md has the layout.
#pragma once

#include "kgen/integers.cuh"
#include "kgen/widen.cuh"
#include "options.cuh"

namespace moe {

constexpr int codes_in_word = 32 / code_bits;

// A block's scale and zero point as they were loaded, so that nothing waits for them until then.
struct BlockBits {
    Scale scale;
    u32 zero_points, shift;
    bool is_usual; // the caller gave no zero points

    __device__ u32 zero_point() const {
        constexpr u32 largest = ~0u >> (32 - code_bits);
        return is_usual ? largest / 2 + 1 : zero_points >> shift & largest;
    }
};

// A matrix of n rows by k columns. Made from either product's tensors, it is expert 0's.
struct Weights {
    static constexpr u32 codes_in_byte = is_integer ? 8 / code_bits : 1;

    const u8 *codes;
    const Scale *scales;   // null for float
    const u8 *zero_points; // may be null
    u32 n, k;

    __device__ static u32 block_of(u32 column) { return block_size ? column / block_size : 0; }

    __device__ u32 row_bytes() const { return k / 8 * code_bits; }
    __device__ u32 blocks() const { return block_of(k - 1) + 1; } // in a row
    __device__ u32 scale_row(u32 row) const { return is_fp8 ? block_of(row) : row; }

    // Zero points are packed along a row's blocks, or with no blocks along the rows.
    __device__ u64 zero_point_offset(u32 row, u32 block) const {
        if (!block_size)
            return row / codes_in_byte;
        return u64(row) * ((blocks() + codes_in_byte - 1) / codes_in_byte) + block / codes_in_byte;
    }

    __device__ static u32 zero_point_shift(u32 row, u32 block) {
        return (block_size ? block : row) % codes_in_byte * code_bits;
    }

    __device__ Weights of_expert(u32 expert) const {
        u64 e = expert;
        return {codes + e * n * row_bytes(),
                is_float ? nullptr : scales + e * (scale_row(n - 1) + 1) * blocks(),
                is_integer && zero_points ? zero_points + e * zero_point_offset(n, 0) : nullptr, n,
                k};
    }

    // `column` is a multiple of 8. An expert's first row is aligned to a chunk.
    __device__ const u8 *code_address(u32 row, u32 column = 0) const {
        return codes + u64(row) * row_bytes() + column / 8 * code_bits;
    }

    __device__ const Scale *scale_address(u32 row, u32 block) const {
        return scales + u64(scale_row(row)) * blocks() + block;
    }

    __device__ __forceinline__ BlockBits load_block(u32 row, u32 block) const {
        BlockBits bits = {{}, 0, zero_point_shift(row, block), !zero_points};
        if constexpr (!is_float)
            bits.scale = *scale_address(row, block);
        // With none, any byte does: a load behind a branch would be waited for at once.
        if constexpr (is_integer)
            bits.zero_points = *(zero_points ? zero_points + zero_point_offset(row, block) : codes);
        return bits;
    }
};

// Pair i of a word of codes holds its codes 2i and 2i + 1 if they are bytes, and else its codes i
// and i + pairs_in_word. The first of the two is the low half.
constexpr int pairs_in_word = is_float ? 1 : codes_in_word / 2;
using WordPairs = Vector<u32, pairs_in_word>;

// Puts such pairs in the order of k.
__device__ __forceinline__ WordPairs in_order(const WordPairs &pairs) {
    return code_bits < 8 ? unzipped(pairs) : pairs;
}

// The other way: puts activations in the order of such pairs.
__device__ __forceinline__ WordPairs in_code_order(const WordPairs &activations) {
    return code_bits < 8 ? zipped(activations) : activations;
}

template <typename T>
struct Fp8Widener {
    float scale;

    __device__ Fp8Widener(float scale, u32) : scale(scale) {}

    __device__ __forceinline__ Pairs<E4M3> unscaled(u32 word) const {
        return is_same<T, f16> ? widen_to_f16<E4M3>(word) : Widener<E4M3>()(word);
    }

    __device__ __forceinline__ Pairs<E4M3> operator()(u32 word) const {
        Packed<float, 4> values = widen::fp8_values<E4M3>(word);
        return bit_cast<Pairs<E4M3>>(
            rounded<T>(floats_from<4>([&](int i) { return values[i] * scale; })));
    }
};

struct FloatWidener {
    __device__ FloatWidener(Scale, u32) {}
    __device__ Vector<u32, 1> unscaled(u32 word) const { return {{word}}; }
    __device__ Vector<u32, 1> operator()(u32 word) const { return {{word}}; }
};

// Made once for a block from its scale and zero point, and then called for each of its words. It
// gives the weights, rounded once. unscaled(word) is exact and cheaper, for a path that scales
// sums.
using Dequantizer = Either<is_integer, IntegerWidener<Element, code_bits>,
                           Either<is_fp8, Fp8Widener<Element>, FloatWidener>>;

} // namespace moe
