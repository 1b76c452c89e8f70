// The order of k for quantised weights. Each of a row's four lanes decodes 16 neighbouring codes of
// a slab, and wgmma sees pair i of them all as the slab's chunk i. The activations are stored to
// match: x by gather.cu, and h by fc1's choice of rows.
#pragma once

#include "weights.cuh"

namespace moe::sm90 {

constexpr int slab_elements = 64, run_elements = 16;

// The column that is stored at this place in a row. It only moves the place's bits about.
__device__ constexpr u32 column_at(u32 place) {
    u32 pair = place % slab_elements / 8, run = place % 8 / 2, half = place % 2;
    u32 in_word = code_bits == 8 ? pair % pairs_in_word * 2 + half
                                 : pair % pairs_in_word + half * pairs_in_word;
    return place / slab_elements * slab_elements + run * run_elements +
           pair / pairs_in_word * codes_in_word + in_word;
}

} // namespace moe::sm90
