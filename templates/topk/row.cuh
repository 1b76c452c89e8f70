// One row: its scores going in, and its chosen columns going out.
#pragma once

#include "keys.cuh"

using ScoreVector = Vector<Score, VECTOR>;

// A row may start anywhere, so it is a body of aligned vectors with an edge of a few single scores
// on each side.
struct Row {
    const Score *scores;
    u32 length;
    u32 head; // scores before the first vector
    u32 vectors;

    __device__ Row(const Score *matrix, const i32 *lengths, u32 row, int cols) {
        scores = matrix + u64(row) * u32(cols);
        length = lengths ? max(0, min(lengths[row], cols)) : cols;
        head = min(u32(-reinterpret_cast<size_t>(scores) / sizeof(Score) % VECTOR), length);
        vectors = (length - head) / VECTOR;
    }

    __device__ u32 column_of(u32 vector) const { return head + vector * VECTOR; }

    __device__ const ScoreVector *body() const {
        return reinterpret_cast<const ScoreVector *>(scores + head);
    }

    // The first few threads take one score of the edges each.
    __device__ bool has_edge() const { return threadIdx.x < length - vectors * VECTOR; }

    __device__ u32 edge_column() const {
        return threadIdx.x < head ? threadIdx.x : threadIdx.x + vectors * VECTOR;
    }

    __device__ Item item(u32 column) const { return {column, key_of(to_float(scores[column]))}; }
};

// Each output may be absent.
struct Output {
    i32 *indices, *slots;
    Score *values;
    const i32 *page_table;
    int page_size, pages;
    u32 row, k;

    __device__ void write(const Row &source, u32 position, Item item) const {
        u64 at = u64(row) * k + position;
        if (indices)
            indices[at] = item.column;
        if (PAGED) {
            i32 page = page_table[u64(row) * pages + (item.column >> (31 - __clz(page_size)))];
            slots[at] = page * page_size + (item.column & (page_size - 1));
        }
        if (values) {
            Score value = from_float<Score>(score_of(item.key));
            if (item.key == nan_key || item.key == zero_key) // these keys have lost bits
                value = source.scores[item.column];
            values[at] = value;
        }
    }

    __device__ void pad(u32 position) const {
        u64 at = u64(row) * k + position;
        if (indices)
            indices[at] = -1;
        if (PAGED)
            slots[at] = -1;
        if (values)
            values[at] = from_float<Score>(-infinity());
    }

    // For a row of at most k scores: all of them, in order.
    __device__ void write_whole(const Row &source) const {
#pragma unroll 1
        for (u32 column = threadIdx.x; column < k; column += BLOCK) {
            if (column < source.length)
                write(source, column, source.item(column));
            else
                pad(column);
        }
    }
};
