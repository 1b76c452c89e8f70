// The copy engine cannot gather. With float weights, threads fetch fc1's rows straight from x.
#pragma once

#include "jobs.cuh"
#include "order.cuh"

namespace moe::sm90 {

struct Tokens {
    static constexpr int threads = 2 * wave_size;

    const Chunk *x;
    const u32 *row_tokens;

    // Eight lanes share a row.
    template <typename Stage, typename Stages, typename Jobs>
    __device__ __forceinline__ void fetch(Stages &ring, Jobs &jobs, u32 stages, u32 k) const {
        constexpr int across = slab_elements / 8, down = threads / across;
        constexpr int held = TILE_M / down;
        u32 chunk = threadIdx.x % across, own_row = threadIdx.x % threads / across;
        u32 place = own_row * slab_row_bytes + (chunk ^ own_row) * sizeof(Chunk);
        wait_for_previous_kernel();
        for (Job job; jobs.take(job);) {
            u32 tokens[held];
#pragma unroll
            for (int i = 0; i < held; i++)
                tokens[i] = row_tokens[job.first + min(i * down + own_row, job.rows - 1)];
            auto fetch_slab = [&](u32 to, u32 at) {
                const u8 *column = reinterpret_cast<const u8 *>(x + at);
                int rows = at < k / 8 ? int(job.rows - own_row) : 0;
#pragma unroll
                for (int i = 0; i < held; i++) {
                    if (i % 4 == 0 && i * down >= job.rows)
                        break;
                    fetch_chunk(to + i * down * slab_row_bytes,
                                column + u64(opaque(tokens[i])) * opaque(2 * k), i * down < rows);
                }
            };
#pragma unroll 1
            for (u32 i = 0; i < stages; i++)
                ring.claim([&](u32 stage, Barrier landed) {
#pragma unroll 1
                    for (int slab = 0; slab < Stage::slabs; slab++)
                        fetch_slab(stage + Stage::right(slab) + place,
                                   (i * Stage::slabs + slab) * across + chunk);
                    landed.arrive_after_fetches();
                });
        }
        wait_for_copies();
    }
};

// wgmma reads as the copy engine does, so it too must be held back until threads' writes are done.
template <typename Stages>
struct Fenced {
    Stages &ring;

    __device__ u32 take() {
        u32 stage = ring.take();
        yield_to_copies();
        return stage;
    }

    __device__ void release() { ring.release(); }
};

} // namespace moe::sm90
