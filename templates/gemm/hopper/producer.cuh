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
            if constexpr (!has_scales)
                load_rows<TILE_N, CLUSTER_M>(stage + Stage::left(slab), landed, b_boxes, tile.col,
                                             Tiles::rank_m(), at);
            load_rows<TILE_M, CLUSTER_N>(stage + Stage::right(slab), landed, a_boxes, tile.row,
                                         Tiles::rank_n(), at);
        }
    }

    // In a block format, b's map only serves to bring its codes to the L2, two steps at a time. It
    // sees them as u64, and sees the 16 rows that a shuffle mixes as one.
    __device__ void prefetch_codes(const Tile &tile, u32 step) const {
        constexpr u32 mixed = B::is_shuffled ? 16 : 1, words = mixed * TILE_K * element_bits / 64;
        if (step < tile.steps)
            prefetch_box(b_boxes, tile.col / mixed, (tile.first_step + step) * words);
    }

  public:
    __device__ Producer(const TensorMap &a_boxes, const TensorMap &b_boxes)
        : a_boxes(a_boxes), b_boxes(b_boxes) {}

    // What may be done while the previous kernel ends.
    __device__ void prefetch_start(const Tile &tile) const {
        if constexpr (has_scales) {
            for (u32 step = 0; step < LEAD; step += 2)
                prefetch_codes(tile, step);
        } else {
            u32 row = tile.col + Tiles::rank_m() * (TILE_N / CLUSTER_M);
            for (u32 slab = 0; slab < min(u32(LEAD), tile.steps) * Stage::slabs; slab++)
                prefetch_box(b_boxes, row, tile.first_step * TILE_K + slab * slab_elements);
        }
    }

    __device__ void run(Stages &ring, Tiles &tiles) const {
        Tile tile;
        tiles.take(tile);
        prefetch_map(a_boxes);
        prefetch_start(tile);
        wait_for_previous_kernel();
        for (;;) {
            for (u32 step = 0; step < tile.steps; step++) {
                if (has_scales && LEAD && step % 2 == 0)
                    prefetch_codes(tile, step + LEAD);
#pragma unroll
                for (u32 i = 0; i < step_stages; i++)
                    ring.fill([&](u32 stage, Barrier landed) {
                        load_stage(stage, landed, tile,
                                   (tile.first_step + step) * TILE_K + i * slab_elements);
                    });
            }
            if (!tiles.take(tile))
                break;
            if constexpr (has_scales)
                prefetch_start(tile);
        }
        ring.drain();
    }
};

} // namespace gemm
