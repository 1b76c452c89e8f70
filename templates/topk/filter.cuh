// One read of a long row. A sample suggests a cut a little below the k-th best, and the items that
// make the cut become candidates. If there are at least k and they all fit, the row's k best are
// among them; the guess decides only the speed, never the result.
#pragma once

#include "bucket.cuh"
#include "items.cuh"

// The sample is runs of neighbouring vectors, one run from each of many equal stretches.
constexpr u32 run_vectors = sizeof(ScoreVector) < RUN ? RUN / sizeof(ScoreVector) : 1;
constexpr u32 sample_runs = BLOCK * SAMPLE / run_vectors;

__device__ inline u32 sample_size(const Row &row) {
    return min(row.vectors / run_vectors, sample_runs) * run_vectors * VECTOR;
}

__device__ inline u32 sampled_vector(const Row &row, u32 slot) {
    u32 run = slot / run_vectors, row_runs = row.vectors / run_vectors;
    u32 begin = u32(u64(run) * row_runs / sample_runs);
    u32 end = u32(u64(run + 1) * row_runs / sample_runs);
    u32 scattered = begin + __umulhi(run * 0x9e3779b9, end - begin);
    return begin < end ? scattered * run_vectors + slot % run_vectors : no_vector;
}

// How many candidates to aim for. The square root of a sampled count has a deviation of one half
// whatever the count, so aim midway between the roots of too few and too many, or seven deviations
// above too few if that is less.
__device__ inline float first_aim(const Row &row, u32 k) {
    float too_few = quick_sqrt(float(k)), too_many = sqrtf(float(CAPACITY));
    float deviation = 0.5f * quick_sqrt(quick_divide(float(row.length), float(sample_size(row))));
    float root = fminf(0.5f * (too_few + too_many), too_few + 7 * deviation);
    return root * root;
}

// A limit on rank, put so that testing a score takes one float comparison.
struct Cut {
    float bar_with_ties, bar_without_ties;
    u32 last_order;

    // A score passes this bar exactly if its key is below `key`. NaN passes any bar.
    __device__ static float bar_before(u32 key) {
        if (key > minus_infinity_key)
            return score_of(nan_key);
        return score_of(key == zero_key + 1 ? key + 1 : max(key, infinity_key));
    }

    __device__ static Cut through(u64 rank) {
        u32 key = u32(rank >> 32);
        return {bar_before(key + 1), bar_before(key), u32(rank)};
    }

    // Ties pass or fail a whole vector at a time, which only moves the cut down a little.
    __device__ float bar_for(u32 column, u32 width) const {
        u32 best_order = order_of(TIE_BREAK == TIE_BREAK_HIGH ? column + width - 1 : column);
        return best_order <= last_order ? bar_with_ties : bar_without_ties;
    }

    __device__ static bool passes(float score, float bar) { return !(score <= bar); }
};

// LOADS vectors for each thread, out of those below `end`.
struct Tile {
    ScoreVector scores[LOADS];
    u32 first, end;

    __device__ u32 vector(int n) const { return first + n * BLOCK + threadIdx.x; }

    __device__ Tile(const Row &row, u32 first, u32 end) : first(first), end(end) {
#pragma unroll
        for (int n = 0; n < LOADS; n++)
            scores[n] = vector(n) < end ? row.load(vector(n)) : ScoreVector{};
    }

    template <typename Visit>
    __device__ void for_each_passing(const Row &row, const Cut &cut, Visit visit) const {
#pragma unroll
        for (int n = 0; n < LOADS; n++) {
            u32 column = row.column_of(vector(n));
            float bar = vector(n) < end ? cut.bar_for(column, VECTOR) : infinity();
#pragma unroll
            for (int i = 0; i < VECTOR; i++)
                if (Cut::passes(to_float(scores[n].items[i]), bar))
                    visit(to_float(scores[n].items[i]), column + i);
        }
    }
};

// Those that do not fit are still counted, so that the overflow shows.
__device__ inline void keep_tile(Shared &keeper, const Row &row, const Cut &cut, const Tile &tile) {
    u32 count = 0;
    tile.for_each_passing(row, cut, [&](float, u32) { count++; });
    u32 start = reserve(&keeper.candidate_count, count);
    Item *next = keeper.list() + start;
    if (start + count <= CAPACITY)
        tile.for_each_passing(row, cut, [&](float score, u32 column) {
            *next++ = {bit_cast<u32>(score), column};
        });
}

__device__ inline void keep_edge(Shared &keeper, const Row &row, const Cut &cut) {
    u32 column = row.edge_column();
    float score = to_float(row.scores[column]);
    if (!Cut::passes(score, cut.bar_for(column, 1)))
        return;
    u32 at = atomic_add_alone(&keeper.candidate_count, 1);
    if (at < CAPACITY)
        keeper.list()[at] = {bit_cast<u32>(score), column};
}

// Adds the candidates of one part of a row to `keeper`, which may be another block's memory. The
// blocks of all parts draw the same sample, so they agree on the cut without a word.
__device__ inline void filter(Shared &shared, Shared &keeper, const Row &row, float aim, u32 part,
                              u32 parts) {
    constexpr u32 tile_vectors = BLOCK * LOADS;
    u32 share = (row.vectors + 8 * parts - 1) / (8 * parts) * 8; // whole cache lines
    u32 end = min(row.vectors, (part + 1) * share);
    bool all_fit = row.length <= CAPACITY;

    HeldVectors<SAMPLE> sample;
    sample.start_loading(row, [&](u32 slot) { return all_fit ? no_vector : sampled_vector(row, slot); });
    Tile tile(row, part * share, end); // arrives while the sample is searched
    u64 last_rank = rank_of(minus_infinity_key, ~0u);
    if (!all_fit) {
        float size = float(sample_size(row));
        u32 depth = u32(fminf(aim * quick_divide(size, float(row.length)) + 1, size));
        sample.make_keys(row);
        last_rank = find_bucket(shared, sample, row.length, depth, depth / 8 + 1).last;
    }
    Cut cut = Cut::through(last_rank);

#pragma unroll 1
    while (tile.first < end) {
        Tile next(row, tile.first + tile_vectors, end);
        keep_tile(keeper, row, cut, tile);
        tile = next;
    }
    if (part == 0 && row.has_edge())
        keep_edge(keeper, row, cut);
}
