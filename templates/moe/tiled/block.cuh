// A block's work in either product: one tile of rows times tile_n lines of their expert's weights.
#pragma once

#include "groups.cuh"
#include "sources.cuh"

namespace moe::tiled {

template <int tile_n, int tile_k, int stages, int waves_down, int unit>
class Block {
    static constexpr int chunks = tile_k / (is_f32 ? 2 : 8);
    static constexpr int band = 1024 / TILE_M; // of row tiles, which share weights in the cache
    static constexpr int N = 8;

    using Sums = TileSums<TILE_M, tile_n, waves_down>;

    struct Shared {
        Slab<Operand, TILE_M, chunks> activations[stages];
        Slab<Operand, tile_n, chunks> weights[stages];
    };

    Sums sums;
    u32 first_line;

  public:
    RowTile tile;

    // The grid has room for the most tiles that there can be. False for a block that is left over.
    __device__ __forceinline__ bool find_tile(const RowTile *tiles, u32 tile_count) {
        u32 block = blockIdx.y * gridDim.x + blockIdx.x;
        if (block >= tile_count * gridDim.y)
            return false;
        TilePlace place = tile_of_block<band, TILED_DIES>(block, tile_count, gridDim.y);
        tile = tiles[place.row];
        first_line = place.column * tile_n;
        return true;
    }

    // The tile's row i is row input_row(i) of `input`, and line l is the weights' weight_row(l).
    template <typename InputRow, typename WeightRow>
    __device__ __forceinline__ void multiply(const Element *input, InputRow input_row,
                                             const Weights &all, WeightRow weight_row) {
        Shared &shared = dynamic_shared<Shared>();
        u32 last_row = tile.rows - 1, first = first_line, last_line = all.n - 1;
        auto left = loader_of_elements<false>(shared.activations, input, all.k,
                                              [=](u32 i) { return input_row(min(i, last_row)); });
        auto right =
            loader_of_weights<unit>(shared.weights, all.of_expert(tile.expert),
                                    [=](u32 i) { return weight_row(min(first + i, last_line)); });
        sum_products<stages>(sums, left, right, 0, (all.k + tile_k - 1) / tile_k);
    }

    // finisher(line) gives what turns the sums of 8 lines from there on into the run to store.
    // `output` has one column for each `lines_in_column` of the weights' n lines.
    template <int lines_in_column, typename Finisher>
    __device__ __forceinline__ void store(Element *output, u32 n, Finisher finisher) const {
        using Run = Vector<u32, N / lines_in_column * sizeof(Element) / 4>;
        Run *runs = reinterpret_cast<Run *>(output) + u64(tile.first) * (n / N);
#pragma unroll
        for (int j = 0; j < Sums::template runs<N>; j++) {
            u32 line = first_line + Sums::template column<N>(j);
            auto finished = finisher(min(line, n - N));
#pragma unroll
            for (int i = 0; i < Sums::rows; i++) {
                auto run = rounded<Element>(finished(sums.template run<N>(i, j)));
                if (Sums::row(i) < tile.rows && line < n)
                    runs[Sums::row(i) * (n / N) + line / N] = bit_cast<Run>(run);
            }
        }
    }
};

} // namespace moe::tiled
