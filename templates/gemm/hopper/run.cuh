// A run is 32 neighbouring elements of a row in a block format. Four lanes hold the four runs of a
// round, and the matrix units see pair i of them all as the round's chunk i.
#pragma once

#include "../layout.cuh"
#include "kgen/widen.cuh"

namespace gemm {

constexpr int run_elements = 32, run_pairs = run_elements / 2, round_runs = 4;

#if FORMAT == FORMAT_NVFP4
using BlockScale = E4M3;
#else
using BlockScale = E8M0;
#endif

template <typename Operand>
struct Run {
    using Element = typename Operand::Element;
    using Widen = Widener<Element, BlockScale>;
    static constexpr int chunk_count = run_elements / chunk_elements;
    static constexpr int block_count = run_elements / block_size;
    static constexpr int word_pairs = 16 / element_bits;

    Chunk chunks[chunk_count];
    u32 scales[block_count];

    // The compiler shares the work among the pairs of a word, and of a block.
    __device__ __forceinline__ u32 pair(int i) const {
        int word = i / word_pairs;
        return Widen(scales[2 * i / block_size])(chunks[word / 4].items[word % 4])
            .items[i % word_pairs];
    }
};

} // namespace gemm
