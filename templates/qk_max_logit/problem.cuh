// The problem, as both paths see it.
#pragma once

using namespace kgen;

// Queries before `first_query` see no key. That one sees `first_seen`, and each later one sees one
// more, until it sees all.
struct Problem {
    u32 batch, seq_q, seq_kv, heads, kv_heads;

    __device__ u32 group() const { return heads / kv_heads; }

    // Signed, since AMD's emulator gets an unsigned subtraction that stops at 0 wrong.
    __device__ int diagonal() const {
        return MASK == MASK_CAUSAL_BOTTOM_RIGHT ? int(seq_kv) - int(seq_q) : 0;
    }

    __device__ u32 first_query() const { return max(-diagonal(), 0); }

    __device__ u32 first_seen() const {
        return MASK == MASK_NONE ? seq_kv : max(diagonal(), 0) + 1;
    }

    // By a query from the first on, which need not exist.
    __device__ u32 keys_seen(u32 query) const {
        return first_seen() + min(query - first_query(), seq_kv - first_seen());
    }
};

// A tile's rows are queries, each with PACK neighbouring heads that share their keys.
constexpr u32 tile_queries = TILE_M / PACK;

// One tile of queries, against tiles of keys that follow one another.
struct Run {
    u32 batch, kv_head;
    u32 first_head, head_count;
    u32 first_query;
    u32 first_key, end_key; // the first is a multiple of TILE_N

    __device__ u32 query(u32 row) const { return first_query + row / PACK; }

    // Counted from key 0. A row that only fills the tile sees none.
    __device__ u32 keys_seen(const Problem &problem, u32 row) const {
        bool exists = query(row) < problem.seq_q && row % PACK < head_count;
        return exists ? problem.keys_seen(query(row)) : 0;
    }

    // The same, counted from a column of the first tile.
    __device__ int keys_left(const Problem &problem, u32 row, u32 column) const {
        return max(int(keys_seen(problem, row)) - int(first_key), 0) - int(column);
    }

    // Where it ends for the rows up to this one.
    __device__ u32 end_key_for(const Problem &problem, u32 last_row) const {
        return min(end_key, problem.keys_seen(query(last_row)));
    }
};
