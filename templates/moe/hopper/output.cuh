// From a group's sums to rows of h or of results. They are rounded, turned in shared memory, and
// stored by the threads, because the copy engine would not stop at the expert's last row.
#pragma once

#include "jobs.cuh"
#include "options.cuh"

namespace moe::sm90 {

// Holds some rows of one band. The last ones of a job can leave while the next job's products run.
//
// Chunk j of a row of the output is finish(chunk, j), where chunk(i) has the sums of the band's
// rows 8i to 8i + 7.
template <int capacity, int lines_in_column, typename Finish>
class Outbox {
    static constexpr int across = band_rows / 8 / lines_in_column, down = group_threads / across;
    static constexpr int step_rows = 32;

    Finish finish;
    Chunk *output;
    u32 row_chunks, group, box;
    u32 first_row, chunk; // where this thread's part of the box goes
    u32 rows = 0, sent = 0;

    static __device__ u32 own_row() { return threadIdx.x % group_threads / across; }

  public:
    static constexpr int bytes = capacity * slab_row_bytes;

    __device__ Outbox(u32 all, u32 group, Element *output, u32 columns, Finish finish)
        : finish(finish), output(reinterpret_cast<Chunk *>(output)), row_chunks(columns / 8),
          group(group), box(all + group * bytes), first_row(0), chunk(0) {}

    __device__ __forceinline__ void send_some() {
        if (sent >= rows)
            return;
#pragma unroll
        for (int i = 0; i < step_rows; i += down) {
            u32 row = sent + own_row() + i, from = box + row * slab_row_bytes;
            Chunk made = finish(
                [&](u32 at) { return read_chunk(from + (at ^ own_row() % 8) * sizeof(Chunk)); },
                threadIdx.x % across);
            if (row < rows && chunk < row_chunks)
                output[u64(first_row + row) * row_chunks + chunk] = made;
        }
        sent += step_rows;
    }

    __device__ __forceinline__ void send_all() {
#pragma unroll 1
        while (sent < rows)
            send_some();
    }

    // The band's first line is `line`. It goes from the bottom up, to leave the box full.
    __device__ __forceinline__ void put(const Sums<TILE_M> &sums, const float (&biases)[2],
                                        const Job &job, u32 line) {
#pragma unroll
        for (int top = (TILE_M - 1) / capacity * capacity; top >= 0; top -= capacity) {
            if (top >= job.rows)
                continue;
            send_all();
            group_sync(group);
#pragma unroll
            for (int row = top; row < top + capacity && row < TILE_M; row += 16) {
                if (row % step_rows == 0 && row >= job.rows)
                    break;
                auto run = floats_from<8>(
                    [&](int i) { return sums.items[row / 2 + i] + biases[i / 2 % 2]; });
                store_turned(box + (row - top) * slab_row_bytes, rounded<Element>(run).words);
            }
            group_sync(group);
            first_row = job.first + top;
            chunk = line / lines_in_column / 8 + threadIdx.x % across;
            rows = min(job.rows - top, u32(capacity)), sent = 0;
        }
    }
};

} // namespace moe::sm90
