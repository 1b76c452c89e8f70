// How each format reaches the matrix units in the tiled path: as it is where they take it, and else
// widened to 16 bits on its way to shared memory.
#pragma once

#include "kgen/product.cuh"
#include "kgen/widen.cuh"
#include "layout.cuh"

namespace gemm::tiled {

using namespace kgen::product;

constexpr bool is_widened = TILED_WIDENS;

// Rows are whole chunks, and a tile's are all in one Window.
constexpr bool is_regular = TILED_IS_REGULAR;

using Scale = Either<is_nvfp4, E4M3, Either<is_mx, E8M0, Unscaled>>;
using Wide = Either<TILED_WIDENS_TO_F16, f16, bf16>;

constexpr int row_chunks = TILE_K / chunk_elements; // of a step, before any widening
constexpr int scales_in_chunk = !has_scales ? 0 : is_nvfp4 ? 2 : 1;

template <typename Operand>
constexpr Layout layout_of = Operand::is_shuffled ? Layout::interleaved : Layout::swizzled;

template <typename Operand, int lines>
using SlabOf = Either<
    is_widened, Slab<Wide, lines, TILE_K / 8>,
    Either<has_scales, ScaledSlab<typename Operand::Element, lines, row_chunks, layout_of<Operand>>,
           Slab<typename Operand::Element, lines, row_chunks>>>;

// What sums must be multiplied by.
template <typename Element>
__device__ constexpr float gain_of() {
    if constexpr (is_widened)
        return Widener<Element, Scale>::gain;
    return 1;
}

// The codes of the rows from `first` on, whatever their length and alignment.
template <typename Operand>
struct AnyCodes {
    Operand x;
    u32 first;

    static constexpr int growth = 1;
    __device__ u32 line(u32 number) const { return first + number; }
    __device__ Chunk fetch(u32 row, u32 chunk) const { return x.load_chunk(row, chunk); }
    __device__ static Chunk decode(const Chunk &fetched, int) { return fetched; }
};

// Their scales, for the block-scaled instruction.
template <typename Slab, typename Operand>
struct AnyScales {
    static constexpr int total = Slab::lines * Slab::passes;

    Operand x;
    u32 first;

    __device__ u32 line(u32 index) const { return first + index / Slab::passes; }

    __device__ u32 fetch(u32 row, u32 index, u32 step) const {
        u32 word = 0, block = (step * Slab::passes + index % Slab::passes) * 4;
#pragma unroll
        for (int i = 0; i < 4; i++)
            word |= x.load_scale(row, block + i) << 8 * i;
        return word;
    }

    __device__ void put(u32 word, u32 index, u32, Slab &slab) const {
        put_pass_of_scales(word, index / Slab::passes, index % Slab::passes, slab);
    }
};

// A source of 16-bit elements, made of one of codes.
template <typename Operand, typename Codes>
struct Widened {
    using Element = typename Operand::Element;
    static constexpr int growth = 16 / element_bits;

    struct Line {
        u32 codes, scales;
    };
    struct Fetched {
        Chunk codes;
        u32 scales[2];
    };

    Codes codes;
    Operand x;
    u32 first;
    Window scales{x.scale_address(first, 0)};

    __device__ u32 distance(u32 row, u32 block) const {
        return u32(x.scale_address(row, block) - x.scales);
    }

    __device__ Line line(u32 number) const {
        return {codes.line(number), distance(min(number, x.rows - first - 1), 0)};
    }

    __device__ __forceinline__ Fetched fetch(Line line, u32 chunk) const {
        Fetched fetched = {codes.fetch(line.codes, chunk)};
#pragma unroll
        for (int i = 0; i < scales_in_chunk; i++) {
            u32 block = element_bits == 8 ? chunk / 2 : chunk * scales_in_chunk + i;
            if constexpr (is_regular)
                fetched.scales[i] =
                    scales.load<u8>({line.scales, distance(0, block), chunk < codes.chunks})
                        .items[0];
            else
                fetched.scales[i] = x.load_scale(line.codes, block);
        }
        return fetched;
    }

    __device__ __forceinline__ static Chunk decode(const Fetched &fetched, int i) {
        Vector<Pairs<Element>, 4 / growth> pairs;
        Widener<Element, Scale> widener(fetched.scales[i * scales_in_chunk / growth]);
#pragma unroll
        for (int word = 0; word < 4 / growth; word++) {
            u32 narrow = fetched.codes.items[i * 4 / growth + word];
            if constexpr (is_same<Wide, f16>)
                pairs.items[word] = widen_to_f16<Element>(narrow);
            else
                pairs.items[word] = widener(narrow);
        }
        return bit_cast<Chunk>(pairs);
    }
};

// For the rows from `first` on, and the steps up to `end`.
template <typename Slab, typename Operand>
__device__ __forceinline__ auto loader_of(Slab *slabs, const Operand &x, u32 first, u32 end) {
    auto codes = [&] {
        if constexpr (is_regular)
            return Strided<layout_of<Operand>>{Window(x.chunk_address(first, 0)), x.row_bytes(),
                                               x.rows - first, min(x.chunks(), end * row_chunks)};
        else
            return AnyCodes<Operand>{x, first};
    }();
    using Codes = decltype(codes);
    if constexpr (is_widened) {
        return Decoder<Slab, Widened<Operand, Codes>>(slabs, {codes, x, first});
    } else if constexpr (!is_regular) {
        Decoder<Slab, Codes> loader(slabs, codes);
        if constexpr (has_scales)
            return WithScales(loader, AnyScales<Slab, Operand>{x, first});
        else
            return loader;
    } else if constexpr (has_scales) {
        using Scales =
            Either<Operand::has_shuffled_scales, ShuffledScales<Slab>, PlainScales<Slab>>;
        Scales scales = {Window(x.scale_address(first, 0)), x.rows - first, x.blocks()};
        if constexpr (TILED_COPIES_SCALES)
            return WithCopiedScales(plain_loader(slabs, codes), scales);
        else
            return WithScales(plain_loader(slabs, codes), scales);
    } else {
        return plain_loader<TILED_HAS_COPIES>(slabs, codes);
    }
}

} // namespace gemm::tiled
