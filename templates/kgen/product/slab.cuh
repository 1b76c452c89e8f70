// A *slab* is one step of k of an operand's tile, in shared memory. A *fragment* is 16 of its lines
// by one *pass* of k, in a wave's registers.
#pragma once

#include "kgen/product/target.cuh"

namespace kgen::product {

// Both are free of bank conflicts on every target.
enum class Layout {
    swizzled,   // line after line, each with its chunks in an order of its own
    interleaved // 16 lines take turns, a chunk each, as in AITER's shuffled weights
};

// `chunks` is the length of a line, and a power of two.
template <typename Type, int line_count, int chunk_count, Layout its_layout = Layout::swizzled>
struct Slab {
    using Element = Type;
    static constexpr int lines = line_count, chunks = chunk_count;
    static constexpr Layout layout = its_layout;

    // Of a lane's piece. With 64 lanes it is at least a chunk, which is one read. FP8 takes twice
    // that: gfx950's instruction does, and NVIDIA's then moves its sums to f32 half as often.
    static constexpr int words =
        wave_size / 16 * (is_same<Type, E4M3> || is_same<Type, E5M2> ? 2 : 1);
    static constexpr int passes = chunks / words;
    static_assert(lines % 16 == 0 && chunks >= 4 && passes > 0 && (chunks & (chunks - 1)) == 0);

    struct Fragment {
        matrix::Piece<words> pieces[matrix::a_pieces];

        // The main loop calls this just before the fragment's turn.
        __device__ void settle() {}
    };

    Chunk items[lines * chunks];

    __device__ static u32 twist(u32 line) {
        return chunks == 4 ? line / 2 % 4 : line % (chunks == 8 ? 8 : 16);
    }

    __device__ static u32 index(u32 line, u32 chunk) {
        return layout == Layout::interleaved ? (line / 16 * chunks + chunk) * 16 + line % 16
                                             : line * chunks + (chunk ^ twist(line));
    }

    __device__ static u32 line_at(u32 index) {
        return layout == Layout::interleaved ? index / (16 * chunks) * 16 + index % 16
                                             : index / chunks;
    }

    __device__ static u32 chunk_at(u32 index) {
        return layout == Layout::interleaved ? index / 16 % chunks
                                             : index % chunks ^ twist(line_at(index));
    }

    // Reads a wave's `count` fragments from line `first` on, a multiple of 16, in order. The two
    // sides of a product want their words in different registers.
    template <int count, bool is_b>
    struct Reader {
        u32 first;

        __device__ __forceinline__ Fragment read(const Slab &slab, int number, int pass) const {
            auto at = [&](u32 line, u32 chunk) {
                return anchored(slab.items + (first * chunks + index(line, chunk))) +
                       number * 16 * chunks;
            };
            u32 me = threadIdx.x % wave_size;
            Fragment fragment;
#if KGEN_WAVE == 32
            u32 line = is_b ? me / 16 * 8 + me % 8 : me % 16, half = is_b ? me / 8 % 2 : me / 16;
#pragma unroll
            for (int word = 0; word < words; word += 2) {
                Chunk four = matrix::load_pieces(at(line, pass * words + word + half));
#pragma unroll
                for (int i = 0; i < 4; i++)
                    fragment.pieces[is_b ? i / 2 : i % 2].items[word + (is_b ? i % 2 : i / 2)] =
                        four.items[i];
            }
#else
#pragma unroll
            for (int word = 0; word < words; word += 4) {
                Chunk four = read_shared(at(own_line<is_b>(), pass * words + word + me / 16));
#pragma unroll
                for (int i = 0; i < 4; i++)
                    fragment.pieces[0].items[word + i] = four.items[i];
            }
#endif
            return fragment;
        }
    };

    // 16 by 16 sums. `Other` is the slab of b.
    template <typename Other>
    __device__ __forceinline__ static void multiply(matrix::Sums (&sums)[matrix::a_pieces],
                                                    const Fragment &a,
                                                    const typename Other::Fragment &b) {
#pragma unroll
        for (int p = 0; p < matrix::a_pieces; p++)
            matrix::multiply<Element, typename Other::Element>(sums[p], a.pieces, b.pieces[p]);
    }
};

} // namespace kgen::product
