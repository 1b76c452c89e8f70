// How activations and weights reach shared memory in the tiled path, as 16-bit elements.
// row_of(number) names the row of the matrix for each line of a tile.
#pragma once

#include "kgen/product.cuh"
#include "weights.cuh"

namespace moe::tiled {

using namespace kgen::product;

constexpr bool is_f32 = is_same<Element, float>;

// What the matrix units multiply.
using Operand = Either<is_f32, bf16, Element>;

// Rows of elements that all lie in one Window.
template <typename RowOf>
struct NearRows {
    Window window;
    u32 chunks; // in a row
    RowOf row_of;

    __device__ u32 line(u32 number) const { return row_of(number) * chunks * sizeof(Chunk); }
    __device__ Spot spot(u32 line, u32 chunk) const {
        return {line, chunk * u32(sizeof(Chunk)), chunk < chunks};
    }

    static constexpr int growth = 1;
    __device__ Chunk fetch(u32 line, u32 chunk) const {
        return window.load<Chunk>(spot(line, chunk));
    }
    __device__ static Chunk decode(const Chunk &fetched, int) { return fetched; }
};

// Rows of elements at any distance.
template <typename RowOf>
struct FarRows {
    const Chunk *first;
    u32 chunks;
    RowOf row_of;

    __device__ u32 line(u32 number) const { return row_of(number); }

    static constexpr int growth = 1;
    __device__ Chunk fetch(u32 row, u32 chunk) const {
        return chunk < chunks ? first[u64(row) * chunks + chunk] : Chunk{};
    }
    __device__ static Chunk decode(const Chunk &fetched, int) { return fetched; }
};

// An f32 is a high and a low bf16, to 16 bits. The two sides repeat them so that all four meet.
template <typename Rows, bool is_weights>
struct Split : Rows {
    static constexpr int growth = 2;

    __device__ __forceinline__ static Chunk decode(const Chunk &fetched, int i) {
        auto whole = bit_cast<Packed<float, 4>>(fetched);
        Packed<bf16, 4> high = {
            {narrow::truncated_pair(whole, 0), narrow::truncated_pair(whole, 1)}};
        auto low = rounded<bf16>(floats_from<4>([&](int e) { return whole[e] - high[e]; }));
        auto first = is_weights && i ? low : high, second = is_weights && !i ? high : low;
        return {{first.words[0], first.words[1], second.words[0], second.words[1]}};
    }
};

// Quantised weights, `unit` at a time. That divides k and the block size.
template <int unit, typename RowOf>
struct Dequantized {
    static constexpr int growth = unit / 8, bytes = unit * code_bits / 8;
    using Codes = Either<(bytes < 4), Vector<u16, 1>, Vector<u32, (bytes + 3) / 4>>;

    struct Fetched {
        Codes codes;
        BlockBits block;
    };

    Weights weights;
    RowOf row_of;

    __device__ u32 line(u32 number) const { return row_of(number); }

    // Past the end of k the last weights come again, and meet the activations' zeros.
    __device__ __forceinline__ Fetched fetch(u32 row, u32 index) const {
        u32 column = min(index * unit, weights.k - unit);
        return {*reinterpret_cast<const Codes *>(weights.code_address(row, column)),
                weights.load_block(row, Weights::block_of(column))};
    }

    __device__ __forceinline__ static Chunk decode(const Fetched &fetched, int i) {
        Dequantizer dequantizer(fetched.block.scale, fetched.block.zero_point());
        Chunk chunk;
#pragma unroll
        for (int j = 0; j < 4; j++) {
            int pair = 4 * i + j;
            WordPairs pairs = in_order(dequantizer(fetched.codes.items[pair / pairs_in_word]));
            chunk.items[j] = pairs.items[pair % pairs_in_word];
        }
        return chunk;
    }
};

template <bool is_weights, typename Slab, typename RowOf>
__device__ __forceinline__ auto loader_of_elements(Slab *slabs, const void *first, u32 k,
                                                   RowOf row_of) {
    u32 chunks = k / (sizeof(Chunk) / sizeof(Element));
    auto rows = [&] {
        if constexpr (TILED_USES_WINDOWS)
            return NearRows<RowOf>{Window(first), chunks, row_of};
        else
            return FarRows<RowOf>{static_cast<const Chunk *>(first), chunks, row_of};
    }();
    if constexpr (is_f32)
        return Decoder<Slab, Split<decltype(rows), is_weights>>(slabs, {rows});
    else
        return plain_loader < TILED_USES_WINDOWS && TILED_HAS_COPIES > (slabs, rows);
}

template <int unit, typename Slab, typename RowOf>
__device__ __forceinline__ auto loader_of_weights(Slab *slabs, const Weights &weights,
                                                  RowOf row_of) {
    if constexpr (is_float)
        return loader_of_elements<true>(slabs, weights.codes, weights.k, row_of);
    else
        return Decoder<Slab, Dequantized<unit, RowOf>>(slabs, {weights, row_of});
}

} // namespace moe::tiled
