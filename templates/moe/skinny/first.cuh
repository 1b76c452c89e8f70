// What the first product of gemv and of skinny does before and after its sums.
#pragma once

#include "activation.cuh"
#include "product.cuh"

namespace moe::few {

// Lines are those of activation.cuh, and a block has tile_n of them at a time.
template <u32 hidden, u32 inter, u32 tile_n>
struct First {
    static constexpr u32 n = inter * lines_in_column, k = hidden;

    Weights all;
    const Element *bias; // the tensor, or null
    Activation activation;
    Element *h;

    template <typename Product>
    __device__ __forceinline__ void start(Product &product, u32 expert, u32 first_line) const {
        product.start(n - first_line,
                      [&](u32 r) { return Line<k>(all, expert, fc1_row(first_line + r, inter)); });
        if (bias && threadIdx.x < min(n - first_line, tile_n))
            prefetch(bias + u64(expert) * n + fc1_row(first_line + threadIdx.x, inter));
    }

    // For the four lines from `line` on, in that row of h.
    __device__ __forceinline__ void put(u32 expert, u32 row, u32 line,
                                        const Packed<float, 4> &sums) const {
        if (line >= n)
            return;
        auto biases = fc1_biases<4>(bias ? bias + u64(expert) * n : nullptr, line, inter);
        auto run = rounded<Element>(
            activation(floats_from<4>([&](int i) { return sums[i] + biases[i]; })));
        using Run = Vector<u32, sizeof run / 4>;
        reinterpret_cast<Run *>(h + u64(row) * inter)[line / 4] = bit_cast<Run>(run);
    }
};

} // namespace moe::few
