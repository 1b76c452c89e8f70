// A wave's matrix instructions: sums += a * transpose(b), for 16 lines of a and `lines` lines of b.
//
// The lanes form four groups. A lane holds a *piece* of line line() of b, and pieces of a's lines
// line() + lines * p, for each p below a_pieces. The four groups' pieces make up a line. Elements
// multiply if they have the same group and the same place in their pieces, so k may be dealt out in
// any order that a and b share. Every lane of the wave must make these calls together.
//
// kgen/matrix/part.yaml tells a manifest which types its target has. The CPU target has all.
#pragma once

#include "kgen/narrow/elements.cuh"

namespace kgen::matrix {

constexpr int a_lines = 16, lines = wave_size / 4, a_pieces = a_lines / lines;

// A lane's sums are runs of this many neighbouring lines of b, one run for each of its lines of a.
constexpr int run = lines / 4;

__device__ inline int line(u32 of_lane = lane()) {
    return int(wave_size == 32 ? of_lane / 4 : of_lane % 16);
}

__device__ inline int group(u32 of_lane = lane()) {
    return int(wave_size == 32 ? of_lane % 4 : of_lane / 16);
}

using Sums = Vector<float, 4>;

// Sum i is the product of these two lines.
__device__ inline int a_line(int i, u32 of_lane = lane()) {
    return line(of_lane) + i / run * lines;
}

__device__ inline int b_line(int i, u32 of_lane = lane()) {
    return group(of_lane) * run + i % run;
}

template <int words>
using Piece = Vector<u32, words>;

template <typename Element>
constexpr int bits_of = Element::bits;
template <>
inline constexpr int bits_of<f16> = 16;
template <>
inline constexpr int bits_of<bf16> = 16;

// 32 elements, as the block-scaled instruction takes them.
template <typename Element>
using ScaledPiece = Piece<bits_of<Element>>;

} // namespace kgen::matrix

// Each of these defines, where its target has the instruction:
//
// multiply<A, B = A>(Sums &, const Piece<words> (&a)[a_pieces], const Piece<words> &b)
//     Both are f16, both bf16, or both FP8. `words` is even. gfx950 is at its fastest with 4 words
//     of 16-bit elements, and with 8 of FP8.
//
// multiply_scaled<A, B = A>(Sums &, ScaledPiece<A> a, u32 a_scale, ScaledPiece<B> b, u32 b_scale)
//     For 128 of k in E2M1, E4M3 or E5M2, with 64 lanes. Here the order of k is fixed: of each 64
//     bytes of a line, group g holds the gth 16. Its scale is the lowest byte of the word, and is
//     the E8M0 of the line's gth 32 elements. With FP8 those are not the lane's own.
//
// Chunk load_pieces(const Chunk *chunk)
//     With 32 lanes. Lanes 8i to 8i + 7 each name a chunk of shared memory, one for each line. Word
//     i of the result is word group() of the chunk that lane 8i + line() named.
#if defined(__HIP__)
#include "kgen/matrix/amd.cuh"
#elif defined(__CUDACC__)
#include "kgen/matrix/nvidia.cuh"
#else
#include "kgen/matrix/cpu.cuh"
#endif
