// The one thread that keeps a block's ring of stages full.
#pragma once

#include "tiles.cuh"

namespace gemm {

// In a block format the stages hold only a, already widened, and a step of k takes two of them.
constexpr int slab_elements = has_scales ? 64 : 8 * slab_row_bytes / element_bits;
constexpr int step_stages = has_scales ? 2 : 1;
using Stage = StageLayout<has_scales ? 0 : TILE_N, TILE_M, TILE_K / slab_elements / step_stages>;
using Stages = Ring<STAGES, Stage::bytes, cluster_blocks>;

class Producer {
    const TensorMap &a_boxes, &b_boxes;

    // A block copies its share of the rows that its cluster has in common.
    template <int rows, int sharers>
    static __device__ void load_rows(u32 to, Barrier landed, const TensorMap &map, u32 first,
                                     u32 rank, u32 at) {
        u32 skipped = rank * (rows / sharers);
        load_box<sharers>(to + skipped * slab_row_bytes, landed, map, first + skipped, at);
    }

    __device__ void load_stage(u32 stage, Barrier landed, const Tile &tile, u32 at) const {
#pragma unroll
        for (int slab = 0; slab < Stage::slabs; slab++, at += slab_elements) {
            if constexpr (STREAMS)
                load_box_once(stage + Stage::left(slab), landed, b_boxes, tile.col, at);
            else if constexpr (!has_scales)
                load_rows<TILE_N, CLUSTER_M>(stage + Stage::left(slab), landed, b_boxes, tile.col,
                                             Tiles::rank_m(), at);
            load_rows<TILE_M, CLUSTER_N>(stage + Stage::right(slab), landed, a_boxes, tile.row,
                                         Tiles::rank_n(), at);
        }
    }

  public:
    __device__ Producer(const TensorMap &a_boxes, const TensorMap &b_boxes)
        : a_boxes(a_boxes), b_boxes(b_boxes) {}

    __device__ void run(Stages &ring, Tiles &tiles) const {
        prefetch_map(a_boxes);
        if constexpr (!has_scales)
            prefetch_map(b_boxes);
        Tile tile;
        tiles.take(tile);
        wait_for_previous_kernel();
        do {
#pragma unroll 1
            for (u32 i = 0, at = tile.first_step * TILE_K; i < tile.steps * step_stages;
                 i++, at += TILE_K / step_stages)
                ring.fill([&](u32 stage, Barrier landed) { load_stage(stage, landed, tile, at); });
        } while (tiles.take(tile));
        ring.drain();
    }
};

} // namespace gemm
