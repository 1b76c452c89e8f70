// Shares out the tiles that hold a visible pair. They are laid end to end on a line, measured in
// keys, and the line is cut into equal pieces. A maximum can be split anywhere for free, so this
// balances the causal triangle, and spreads a single query's keys over the whole GPU.
#pragma once

#include "problem.cuh"

// A slice of the line has one sequence and PACK heads. Its stretches are its tiles of queries.
class Slice {
    // Loading the queries, and rounding up to whole tiles of keys.
    static constexpr u32 overhead = TILE_N;

    Problem problem;
    u32 first_keys, growing; // the first stretch's keys, and how many stretches see fewer than all

  public:
    u32 stretches;

    __device__ explicit Slice(const Problem &problem) : problem(problem) {
        first_keys = problem.keys_seen(first_query(1) - 1);
        growing = (problem.seq_kv - first_keys + tile_queries - 1) / tile_queries;
        stretches = (problem.seq_q - problem.first_query() + tile_queries - 1) / tile_queries;
    }

    __device__ u32 first_query(u32 stretch) const {
        return problem.first_query() + stretch * tile_queries;
    }

    __device__ u32 keys(u32 stretch) const {
        return problem.keys_seen(min(first_query(stretch + 1), problem.seq_q) - 1);
    }

    __device__ u64 start(u32 stretch) const {
        u64 grown = min(stretch, growing);
        return grown * first_keys + grown * (grown - 1) / 2 * tile_queries +
               (stretch - grown) * problem.seq_kv + u64(stretch) * overhead;
    }

    __device__ u32 stretch_at(u64 place) const {
        u32 low = 0;
        for (u32 high = stretches; high - low > 1;) {
            u32 middle = (low + high) / 2;
            (start(middle) <= place ? low : high) = middle;
        }
        return low;
    }
};

// A tile belongs to the piece in which its first key lies.
__device__ inline u32 key_at(i64 place, u32 keys) {
    return u32(min(max(place + TILE_N - 1, 0ll) / TILE_N * TILE_N, i64(keys)));
}

// Calls visit(run) for each run of the pieces first, first + step, and so on. Neighbouring pieces
// run at the same time, so the more there are, the fewer keys the L2 must hold.
template <typename Visit>
__device__ __forceinline__ void for_each_run(const Problem &problem, u32 pieces, u32 first,
                                             u32 step, Visit visit) {
    Slice slice(problem);
    u32 group = problem.group(), packs = (group + PACK - 1) / PACK;
    u32 slices = problem.kv_heads * problem.batch * packs;
    u64 slice_length = slice.start(slice.stretches);
    u64 piece_length = (slice_length * slices + pieces - 1) / pieces;
#pragma unroll 1
    for (u32 piece = first; piece < pieces; piece += step) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): some query sees a key
        u32 index = u32(piece * piece_length / slice_length);
        u64 within = piece * piece_length - index * slice_length;
        u32 stretch = slice.stretch_at(within);
        // Where the piece starts, counted from the start of the stretch.
        i64 from = i64(within - slice.start(stretch));
#pragma unroll 1
        while (index < slices && from + i64(piece_length) > 0) {
            u32 skipped = index % packs * PACK, sequence = index / packs;
            u32 kv_head = sequence / problem.batch, keys = slice.keys(stretch);
            Run run = {sequence % problem.batch,
                       kv_head,
                       kv_head * group + skipped,
                       min(group - skipped, u32(PACK)),
                       slice.first_query(stretch),
                       key_at(from, keys),
                       key_at(from + i64(piece_length), keys)};
            if (run.first_key < run.end_key)
                visit(run);
            from -= i64(slice.start(stretch + 1) - slice.start(stretch));
            if (++stretch == slice.stretches)
                stretch = 0, index++;
        }
    }
}
