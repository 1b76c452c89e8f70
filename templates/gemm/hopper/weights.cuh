// A thread's rows of b in a block format. It fetches its own runs, DEPTH rounds before it decodes
// them. A run beyond the tile's last is zeros, with a scale byte of 0.
#pragma once

#include "run.cuh"
#include "tiles.cuh"

namespace gemm {

class Weights {
    static constexpr int row_count = 2 * bands, threads = consumers * group_threads;
    static constexpr int chunk_count = Run<B>::chunk_count, block_count = Run<B>::block_count;
    static constexpr int code_bytes = row_count * chunk_count * threads * sizeof(Chunk);
    static constexpr int round_bytes = code_bytes + row_count * block_count * threads * sizeof(u32);

    struct Round {
        Run<B> runs[row_count];
    };

    B b, rows[row_count]; // in every layout, an address is a row's part plus a column's part
    u32 first_band, pockets, slot, run, end_run;

    __device__ u32 code_pocket(int row, u32 i, u32 thread) const {
        return pockets + slot * round_bytes +
               ((row * chunk_count + i) * threads + thread) * sizeof(Chunk);
    }

    __device__ u32 scale_pocket(int row, int i) const {
        return pockets + slot * round_bytes + code_bytes +
               ((row * block_count + i) * threads + threadIdx.x) * sizeof(u32);
    }

    __device__ const u8 *scale_address(int row, u32 of_run, int i) const {
        return rows[row].scale_address(0, of_run * block_count) + i;
    }

    // Where a run is two chunks, a row's four lanes fetch for each other. A copy is at half
    // speed unless neighbouring lanes move neighbouring chunks to neighbouring places.
    __device__ __forceinline__ void fetch(u32 of_run) {
        u32 place = threadIdx.x % round_runs, first_run = of_run - place;
        if constexpr (chunk_count > 1)
            wave_sync();
#pragma unroll
        for (int row = 0; row < row_count; row++) {
            const u8 *codes = rows[row].chunk_address(0, first_run * chunk_count + place);
#pragma unroll
            for (int i = 0; i < chunk_count; i++)
                fetch_chunk(code_pocket(row, i, threadIdx.x),
                            codes + i * round_runs * B::chunk_stride,
                            first_run + (i * round_runs + place) / chunk_count < end_run);
#pragma unroll
            for (int i = 0; i < block_count; i++)
                fetch_byte(scale_pocket(row, i), scale_address(row, of_run, i), of_run < end_run);
        }
        end_batch_of_copies();
        slot = slot + 1 == DEPTH ? 0 : slot + 1;
    }

  public:
    static constexpr int slabs = 2, bytes = DEPTH * round_bytes;
    static constexpr float gain = Run<A>::Widen::gain * Run<B>::Widen::gain;

    __device__ Weights(const B &b, u32 first_band, u32 pockets)
        : b(b), first_band(first_band), pockets(pockets) {}

    // A row beyond the last repeats it, and its sums are dropped.
    __device__ __forceinline__ void open(const Tile &tile) {
#pragma unroll
        for (int i = 0; i < row_count; i++) {
            u32 row = tile.col + (first_band + i / 2) * band_rows + Sums<TILE_M>::row(i % 2 * 2);
            row = min(row, b.rows - 1);
            rows[i] = {b.chunk_address(row, 0), b.scale_address(row, 0), 1, b.k};
        }
        slot = 0;
        run = tile.first_step * round_runs + threadIdx.x % round_runs;
        end_run = min((tile.first_step + tile.steps) * round_runs, b.k / run_elements);
        // The last tile's zeros must not land later than this one's codes.
        wait_for_batches_of_copies<0>();
#pragma unroll 1
        for (u32 ahead = 0; ahead < DEPTH; ahead++)
            fetch(run + ahead * round_runs);
    }

    __device__ __forceinline__ Round next() {
        Round round;
        wait_for_batches_of_copies<DEPTH - 1>();
        if constexpr (chunk_count > 1)
            wave_sync();
#pragma unroll
        for (int row = 0; row < row_count; row++) {
#pragma unroll
            for (int i = 0; i < chunk_count; i++) {
                u32 place = threadIdx.x % round_runs, chunk = place * chunk_count + i;
                round.runs[row].chunks[i] = read_chunk(
                    code_pocket(row, chunk / round_runs, threadIdx.x - place + chunk % round_runs));
            }
#pragma unroll
            for (int i = 0; i < block_count; i++)
                round.runs[row].scales[i] =
                    read_byte(scale_pocket(row, i), scale_address(row, run, i));
        }
        fetch(run + DEPTH * round_runs);
        run += round_runs;
        return round;
    }

    static __device__ __forceinline__ void decode(const Round &round, int band, int slab,
                                                  Fragment (&fragments)[slab_steps]) {
#pragma unroll
        for (int i = 0; i < 4 * slab_steps; i++)
            fragments[i / 4].words[i % 4] =
                round.runs[2 * band + i % 2].pair(slab * run_pairs / slabs + i / 2);
    }
};

} // namespace gemm
