// Which tiles a block works on. Blocks stay for the whole launch, and the blocks of a cluster take
// the same rows with neighbouring lines of weights.
#pragma once

#include "groups.cuh"
#include "kgen/hopper.cuh"
#include "kgen/hopper/queue.cuh"
#include "options.cuh"

namespace moe::sm90 {

using namespace hopper;

struct Job {
    u32 expert, first, rows; // no rows: the launch is over
    u32 line;                // the first
};

template <typename Shape>
class Jobs {
    static constexpr u32 cluster = Shape::cluster, cluster_lines = cluster * Shape::tile_n;
    static constexpr u32 stack = 8; // of an expert's row tiles, which share weights in the L2

    // A job that is drawn late is better balanced, but quantised weights are copied jobs ahead.
    using Messages = Queue<Job, is_float ? 1 : 2, cluster>;
    Messages queue;

    // A stack's jobs go down its row tiles, and then across.
    static __device__ Job job_of(u32 ticket, const RowTile *tiles, u32 count, u32 columns) {
        u32 at = ticket / columns;
        if (at >= count)
            return {};
        RowTile tile = tiles[at];
        u32 later = 0;
#pragma unroll
        for (u32 i = 1; i < stack; i++)
            later += (tiles[min(at + i, count - 1)].expert == tile.expert) & (at + i < count);
        u32 above = tile.number % stack, height = min(above + 1 + later, stack);
        u32 place = ticket - (at - above) * columns;
        if (height > 1)
            tile = tiles[at - above + place % height];
        return {tile.expert, tile.first, tile.rows, place / height * cluster_lines};
    }

  public:
    static constexpr int bytes = Messages::bytes;

    __device__ explicit Jobs(u32 address) : queue(address) {}
    __device__ void start() const {
        queue.start();
    }

    // Every wave of the block takes each job.
    __device__ bool take(Job &job) {
        job = queue.receive();
        job.line += blockIdx.x % cluster * Shape::tile_n;
        return job.rows > 0;
    }

    // One wave does this in the place of take(). `drawn` starts at 0, and counts the jobs that
    // follow each cluster's first.
    __device__ void hand_out(const RowTile *tiles, const u32 *tile_count, u32 *drawn, u32 lines) {
        if constexpr (Shape::gathers) // else the routing ended before the previous kernel began
            wait_for_previous_kernel();
        u32 count = *tile_count, columns = (lines - 1) / cluster_lines + 1;
        u32 clusters = gridDim.x / cluster, ticket = blockIdx.x / cluster;
        for (bool is_first = true;; is_first = false) {
            if (lane() == 0)
                queue.send([&] {
                    if (!is_first)
                        ticket = clusters + atomic_add_alone(drawn, 1);
                    return job_of(ticket, tiles, count, columns);
                });
            wave_sync();
            if (Job job; !take(job))
                break;
        }
        if (lane() == 0)
            queue.drain();
    }
};

} // namespace moe::sm90
