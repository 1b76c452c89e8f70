// What a lane holds of a row of weights or of a token, and how it becomes operands.
//
// A *slice* is one chunk of a row of weights, and a *unit* of k is a slice for each of the four
// groups of lanes. A slice is multiplied in *parts* of four pairs.
#pragma once

#include "kgen/matrix.cuh"
#include "weights.cuh"

namespace moe::few {

constexpr bool is_f32 = is_same<Element, float>;
using Operand = Either<is_f32, bf16, Element>;
using Part = matrix::Piece<4>;

constexpr u32 slice_codes = 4 * codes_in_word, unit_codes = 4 * slice_codes;
constexpr int parts = is_f32 ? 2 : slice_codes / 8;
constexpr int slice_blocks = block_size && block_size < slice_codes ? slice_codes / block_size : 1;

// An f32 is a high and a low bf16, to 16 bits. A weight's meet a token's high and then its low.
__device__ __forceinline__ Part split(const Chunk &floats) {
    Part pairs;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float high = bit_cast<float>(floats.items[i] & 0xffff0000);
        pairs.items[i] = bf16_pair(high, bit_cast<float>(floats.items[i]) - high);
    }
    return pairs;
}

// For weights that have no zero points of their own. The results are to be multiplied by `gain`.
struct UsualDequantizer : Dequantizer {
    static constexpr float gain = 1;
    __device__ explicit UsualDequantizer(Scale scale) : Dequantizer(scale, 1u << (code_bits - 1)) {}
};

// The same in about half the instructions, for integers and bf16. The bf16 whose bits are a byte is
// that byte times 2^-133, so a mask alone makes a code a number. The usual zero point is a power of
// two, so its product with the scale is exact, and one multiply-add rounds the weight once.
class SubnormalDequantizer {
    static constexpr int places = is_integer ? 8 / code_bits : 1, lowered = 32;
    static constexpr u32 both = 0x00010001, minus = 0x8000 * both;
    u32 factors[places], offset;

    __device__ static constexpr u32 power(int exponent) { return ((127 + exponent) << 7) * both; }

  public:
    static constexpr float gain = float(1ull << lowered);

    __device__ __forceinline__ explicit SubnormalDequantizer(bf16 scale) {
        u32 scales = widen::half_twice(scale.bits, 0);
        offset = narrow::pair_fma(scales, power(code_bits - 1 - lowered) | minus, minus);
#pragma unroll
        for (int place = 0; place < places; place++)
            factors[place] =
                narrow::pair_fma(scales, power(133 - lowered - place * code_bits), minus);
    }

    __device__ __forceinline__ WordPairs operator()(u32 word) const {
        constexpr u32 mask = (0xff >> (8 - 8 / places)) * both;
        WordPairs pairs;
#pragma unroll
        for (int i = 0; i < pairs_in_word; i++) {
            u32 codes = places > 1 ? word >> i / places * 8 & mask << i % places * code_bits
                        : i        ? permute_bytes<0x4342>(word, 0)
                                   : permute_bytes<0x4140>(word, 0);
            pairs.items[i] = narrow::pair_fma(codes, factors[i % places], offset);
        }
        return pairs;
    }
};

using PlainDequantizer = Either<is_integer && is_same<Element, bf16> && widen::has_pair_arithmetic,
                                SubnormalDequantizer, UsualDequantizer>;

struct WeightSlice {
    Chunk codes = {};
    Scale scales[slice_blocks] = {};

    // dequantizer(scale, i) makes that of the slice's ith block.
    template <typename MakeDequantizer>
    __device__ __forceinline__ Part part(int number, MakeDequantizer dequantizer) const {
        if constexpr (is_f32)
            return split(codes);
        int block = number * slice_blocks / parts;
        auto decode = dequantizer(scales[block], block);
        Part pairs;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            int pair = 4 * number + i;
            pairs.items[i] =
                decode(codes.items[pair / pairs_in_word % 4]).items[pair % pairs_in_word];
        }
        return pairs;
    }
};

// The activations that meet a part of a slice. Past the end of the row come its last ones again,
// or zeros if the row of weights ends within a slice.
template <u32 k, bool is_clamped>
__device__ __forceinline__ Part token_part(const Element *row, u32 slice, int part) {
    constexpr u32 slice_chunks = slice_codes * sizeof(Element) / sizeof(Chunk);
    auto load = [&](int i) {
        const Chunk *chunks = reinterpret_cast<const Chunk *>(row);
        if constexpr (k % unit_codes == 0 && !is_clamped)
            return (chunks + slice * slice_chunks)[i];
        else if constexpr (k % slice_codes == 0)
            return (chunks + min(slice, k / slice_codes - 1) * slice_chunks)[i];
        else
            return slice * slice_chunks + i < k / 8 ? chunks[slice * slice_chunks + i] : Chunk{};
    };
    if constexpr (is_f32) {
        Part pairs = split(load(0));
#pragma unroll
        for (u32 &pair : pairs.items)
            pair = part ? high_halves(pair, pair) : low_halves(pair, pair);
        return pairs;
    } else if constexpr (code_bits == 2) {
        Vector<Chunk, 2> both = {{load(part & ~1), load(part | 1)}};
        both = bit_cast<Vector<Chunk, 2>>(zipped(bit_cast<Vector<u32, 8>>(both)));
        return part % 2 ? both.items[1] : both.items[0];
    } else {
        return code_bits == 4 ? zipped(load(part)) : load(part);
    }
}

} // namespace moe::few
