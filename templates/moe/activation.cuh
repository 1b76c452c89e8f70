// From fc1's sums to h.
//
// The paths number fc1's rows as *lines*, which are the same in both layouts. With SwiGLU, lines 2c
// and 2c + 1 are the gate and the up of h's column c. With another activation, line c is column c.
#pragma once

#include "kgen/packed.cuh"
#include "kgen/swiglu.cuh"

namespace moe {

using namespace kgen;

constexpr bool is_gated = ACTIVATION == ACTIVATION_SWIGLU;
constexpr bool is_chunked = LAYOUT == LAYOUT_CHUNKED;
constexpr int lines_in_column = is_gated ? 2 : 1;

// The row of fc1's weights, scales, zero points and bias.
__device__ inline u32 fc1_row(u32 line, u32 inter) {
    return is_chunked ? line / 2 + line % 2 * inter : line;
}

struct Activation {
    float alpha, beta, limit;

    // Of sums that have their bias. Only SwiGLU looks at `up`.
    __device__ __forceinline__ float operator()(float v, float up = 0) const {
        if constexpr (is_gated) {
            // Clipping alone would turn a NaN into the limit.
            float h = Swiglu<LIMIT_AFTER_ACTIVATION>{alpha, beta, limit}(v, up);
            float either = max_or_nan(v, up);
            return either == either ? h : either;
        } else if constexpr (ACTIVATION == ACTIVATION_RELU) {
            return max_or_nan(v, 0.0f);
        } else if constexpr (ACTIVATION == ACTIVATION_GELU) {
            // (1 + tanh(t)) / 2 is the sigmoid of 2t.
            return swish(v, 1.59576912f * (1 + 0.044715f * v * v));
        } else {
            return ACTIVATION == ACTIVATION_SILU ? swish(v, 1) : v;
        }
    }

    // Of neighbouring lines, from an even one on.
    template <int N>
    __device__ __forceinline__ auto operator()(const Packed<float, N> &lines) const {
        return floats_from<N / lines_in_column>([&](int c) {
            return (*this)(lines[c * lines_in_column], lines[(c + 1) * lines_in_column - 1]);
        });
    }
};

// Of the N lines from `line` on, a multiple of N, which is 4 or 8. `bias` is the expert's, or null.
template <int N, typename T>
__device__ __forceinline__ Packed<float, N> fc1_biases(const T *bias, u32 line, u32 inter) {
    using Half = Vector<T, N / 2>;
    Vector<Half, 2> halves = {};
    if (bias) {
        const T *first = bias + fc1_row(line, inter);
        halves = {{*reinterpret_cast<const Half *>(first),
                   *reinterpret_cast<const Half *>(first + (is_chunked ? inter : N / 2))}};
    }
    auto run = bit_cast<Packed<T, N>>(halves);
    return floats_from<N>([&](int i) { return run[is_chunked ? i / 2 + i % 2 * N / 2 : i]; });
}

} // namespace moe
