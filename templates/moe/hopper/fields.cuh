// Scales or zero points in shared memory. Their rows are too ragged for the copy engine, so threads
// fetch the aligned word that holds each one.
#pragma once

#include "kgen/hopper.cuh"

namespace moe::sm90 {

using namespace hopper;

constexpr int fetchers = 2 * wave_size;

// For each of `rows` rows of sums, `blocks` fields, of which `in_word` share a word.
template <int rows, int blocks, int in_word>
struct Fields {
    static constexpr int words = blocks / in_word, bytes = 4 * rows * words;

    // Of the word that holds a field.
    static __device__ constexpr u32 offset(u32 row, u32 block) {
        return 4 * (row * words + block / in_word);
    }

    // What this thread fetches: that block, of that row and others further down.
    static __device__ u32 own_row() { return threadIdx.x % fetchers / words; }
    static __device__ u32 own_block() { return threadIdx.x % words * in_word; }

    // address(down) is the field's, that many rows below the thread's own.
    template <typename Address>
    static __device__ __forceinline__ void fetch(u32 to, bool exists, Address address) {
#pragma unroll
        for (int down = 0; down < rows; down += fetchers / words)
            fetch_word(to + 4 * (threadIdx.x % fetchers) + offset(down, 0), address(down), exists);
    }
};

} // namespace moe::sm90
