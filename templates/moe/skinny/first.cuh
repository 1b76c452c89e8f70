// A block's share of the first product and the activation, for both gemv and skinny.
#pragma once

#include "activation.cuh"
#include "product.cuh"

namespace moe::few {

// Makes the columns of block blockIdx.x in `count` rows of h, from the rows row_at(i) of x.
// `bias` is the tensor, or null.
template <int tile_m, typename RowAt>
__device__ __forceinline__ void first_product(const Weights &all, const Element *bias, u32 expert,
                                              Activation activation, u32 count, RowAt row_at,
                                              Element *h) {
    u32 first = blockIdx.x * FC1_TILE_N, lines = all.n - first, inter = all.n / lines_in_column;
    Product<tile_m, FC1_TILE_N, FC1_STAGES, FC1_STAGED, FEW_HIDDEN> product(all, lines, [&](u32 r) {
        return Line<FEW_HIDDEN>(all, expert, fc1_row(first + r, inter));
    });

    auto own_bias = [&] { return bias ? bias + u64(expert) * all.n : nullptr; };
    auto prefetch_bias = [&] {
        if (bias && threadIdx.x < min(lines, u32(FC1_TILE_N)))
            prefetch(own_bias() + fc1_row(first + threadIdx.x, inter));
    };
    product.multiply(prefetch_bias, count, row_at);

    product.finish(count, [&](u32 row, u32 line, const Packed<float, 4> &sums) {
        if (line >= lines)
            return;
        Packed<float, 4> biases = fc1_biases<4>(own_bias(), first + line, inter);
        auto run = rounded<Element>(
            activation(floats_from<4>([&](int i) { return sums[i] + biases[i]; })));
        using Run = Vector<u32, sizeof run / 4>;
        reinterpret_cast<Run *>(h + u64(row) * inter)[(first + line) / 4] = bit_cast<Run>(run);
    });
}

} // namespace moe::few
