// One read of a long row. A sample suggests a cut a little below the k-th best, and the items that
// make the cut become candidates. If there are at least k and they all fit, the row's k best are
// among them; the guess decides only the speed, never the result.
#pragma once

#include "bucket.cuh"
#include "samples.cuh"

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
};

// A score on its way through the filter. Its `key` is still the float's bits.
struct Contender {
    u32 column, key;
    float bar;
};

__device__ inline bool makes_the_cut(Contender contender) {
    return !(bit_cast<float>(contender.key) <= contender.bar);
}

// LOADS vectors for each thread, from `first` on, out of those below `end`.
struct Tile {
    ScoreVector scores[LOADS];
    u32 first;

    __device__ Tile(const Row &row, u32 first, u32 end) : first(first) {
        const ScoreVector *mine = row.body() + opaque(first + threadIdx.x); // one address for all
#pragma unroll
        for (int n = 0; n < LOADS; n++)
            scores[n] = has(n, end) ? load_once(mine + n * BLOCK) : ScoreVector{};
    }

    __device__ bool has(int n, u32 end) const {
        return n * BLOCK < i32(end - first - threadIdx.x);
    }
};

struct TileContenders {
    const Tile &tile;
    const Cut &cut;
    u32 first_column, end;

    template <typename Visit>
    __device__ void for_each(Visit visit) const {
#pragma unroll
        for (int n = 0; n < LOADS; n++) {
            u32 column = first_column + n * BLOCK * VECTOR;
            float bar = tile.has(n, end) ? cut.bar_for(column, VECTOR) : infinity();
#pragma unroll
            for (int i = 0; i < VECTOR; i++)
                visit(Contender{column + i, bit_cast<u32>(to_float(tile.scores[n].items[i])), bar});
        }
    }
};

// Adds the candidates from `tile` up to the vector `end` to the list.
__device__ inline void keep_part(Shared &shared, const Row &row, const Cut &cut, Tile tile,
                                 u32 end) {
#pragma unroll 1
    while (tile.first < end) {
        Tile next(row, tile.first + BLOCK * LOADS, end);
        u32 first_column = opaque(row.column_of(tile.first + threadIdx.x));
        append_passing<(BLOCK * KGEN_OCCUPANCY < 1024)>(
            shared, &shared.candidate_count, CAPACITY, TileContenders{tile, cut, first_column, end},
            makes_the_cut);
        tile = next;
    }
}

__device__ inline void keep_edge(Shared &shared, const Row &row, const Cut &cut) {
    if (!row.has_edge())
        return;
    u32 column = row.edge_column(), bits = bit_cast<u32>(to_float(row.scores[column]));
    if (makes_the_cut({column, bits, cut.bar_for(column, 1)}))
        append_one(shared, &shared.candidate_count, CAPACITY, {column, bits});
}

// The square root of a sampled count has a deviation of one half whatever the count. So aim midway
// between the roots of too few and too many candidates, or seven deviations above too few if that
// is less.
template <typename Sample>
__device__ inline Cut guess_cut(Shared &shared, const Row &row, const Sample &sample, u32 k) {
    float size = float(Sample::size(row)), share = quick_divide(size, float(row.length));
    float too_few = quick_sqrt(float(k) * share), too_many = quick_sqrt(float(CAPACITY) * share);
    float root = fminf(0.5f * (too_few + too_many), too_few + 7 * 0.5f);
    u32 depth = u32(fminf(root * root + 1, size));
    return Cut::through(find_bucket(shared, sample, row.length, depth, depth / 8 + 1).last);
}

// Adds the candidates of one part of a row to the list. The blocks of all parts draw the same
// sample, so they agree on the cut without a word.
__device__ inline void filter(Shared &shared, const Row &row, u32 k, u32 part, u32 parts) {
    u32 share = (row.vectors + 8 * parts - 1) / (8 * parts) * 8; // whole cache lines
    u32 end = min(row.vectors, (part + 1) * share);
    bool all_fit = row.length <= CAPACITY;

    QuickSample sample(row, !all_fit);
    Tile tile(row, part * share, end); // arrives while the sample is searched
    Cut cut = Cut::through(rank_of(minus_infinity_key, ~0u));
    if (!all_fit) {
        sample.make_keys(row);
        cut = guess_cut(shared, row, sample, k);
    }
    keep_part(shared, row, cut, tile, end);
    if (part == 0)
        keep_edge(shared, row, cut);
}
