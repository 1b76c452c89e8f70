// Which tiles a block works on. Blocks stay for the whole launch, and the blocks of a cluster take
// neighbouring tiles, so that they need the same rows of one operand.
#pragma once

#include "../layout.cuh"
#include "kgen/hopper.cuh"

namespace gemm {

using namespace hopper;

// b is the left operand: wgmma's rows come in 64s, but its width can follow m closely.
constexpr int consumers = KGEN_THREADS / group_threads - 1;
constexpr int bands = TILE_N / band_rows / consumers;
constexpr int cluster_blocks = CLUSTER_M * CLUSTER_N;

struct Tile {
    u32 row, col; // of c. A cluster's last tiles may lie outside it
    u32 part, first_step, steps;
};

class Tiles {
    u32 down, across, steps, order, split;
    u32 next = blockIdx.x / cluster_blocks;

  public:
    __device__ Tiles(u32 m, u32 n, u32 k, u32 order, u32 split)
        : down((m - 1) / (TILE_M * CLUSTER_M) + 1), across((n - 1) / (TILE_N * CLUSTER_N) + 1),
          steps((k - 1) / TILE_K + 1), order((order - 1) / CLUSTER_M + 1), split(split) {}

    static __device__ u32 rank_m() { return blockIdx.x % CLUSTER_M; }
    static __device__ u32 rank_n() { return blockIdx.x % CLUSTER_N; }

    // Down `order` rows of tiles, then across. Every other group runs backwards, so that it starts
    // with the part of b that is still in the cache.
    __device__ bool take(Tile &tile) {
        if (next >= down * across * split)
            return false;
        u32 index = next;
        next += gridDim.x / cluster_blocks;
        tile.part = 0, tile.first_step = 0, tile.steps = steps;
        if constexpr (USES_PARTIALS) {
            tile.part = index / (down * across), index %= down * across;
            tile.first_step = tile.part * steps / split;
            tile.steps = (tile.part + 1) * steps / split - tile.first_step;
        }
        u32 group = index / (order * across), at = index % (order * across);
        u32 height = min(order, down - group * order), column = at / height;
        tile.row = ((group * order + at % height) * CLUSTER_M + rank_m()) * TILE_M;
        tile.col = ((group % 2 ? across - 1 - column : column) * CLUSTER_N + rank_n()) * TILE_N;
        return true;
    }
};

} // namespace gemm
