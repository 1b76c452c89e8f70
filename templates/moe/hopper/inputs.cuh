// The copies of a tile's operands. Weights are wgmma's left one, and activations its right one.
#pragma once

#include "jobs.cuh"
#include "order.cuh"

namespace moe::sm90 {

// Weights are seen as [experts, halves, rows, k]. There are two halves in the chunked layout.
__device__ inline void load_weights(u32 to, Barrier landed, const TensorMap &map, u32 expert,
                                    u32 row, u32 column) {
    if constexpr (HOPPER_STREAMS)
        load_box_once(to, landed, map, expert, 0, row, column);
    else
        load_box(to, landed, map, expert, 0, row, column);
}

// By one wave. It copies only the boxes that have rows, and a cluster's blocks take turns at them.
// What follows the last row is another expert's, and only makes sums that are dropped.
template <typename Stage, int cluster, typename Stages, typename Jobs>
__device__ __forceinline__ void copy_inputs(Stages &ring, Jobs &jobs, const TensorMap &map,
                                            u32 stages) {
    prefetch_map(map);
    wait_for_previous_kernel();
    for (Job job; jobs.take(job); wave_sync()) {
        if (lane() != 0)
            continue;
        u32 rows = (job.rows + HOPPER_BOX_ROWS - 1) / HOPPER_BOX_ROWS * HOPPER_BOX_ROWS;
#pragma unroll 1
        for (u32 i = 0; i < stages; i++)
            ring.fill(
                [&](u32 stage, Barrier landed) {
#pragma unroll 1
                    for (u32 row = blockIdx.x % cluster * HOPPER_BOX_ROWS; row < rows;
                         row += cluster * HOPPER_BOX_ROWS)
#pragma unroll
                        for (int slab = 0; slab < Stage::slabs; slab++)
                            load_box<cluster>(stage + Stage::right(slab) + row * slab_row_bytes,
                                              landed, map, job.first + row,
                                              (i * Stage::slabs + slab) * slab_elements);
                },
                rows * Stage::slabs * slab_row_bytes);
    }
    if (lane() == 0)
        ring.drain();
}

} // namespace moe::sm90
