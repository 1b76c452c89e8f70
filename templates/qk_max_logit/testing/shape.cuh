// The definition, for the data and the reference. The paths use none of it.
#pragma once

#include "kgen/testing.cuh"

using namespace kgen;

struct Row {
    i64 sequence, position, head;
};

// Of q or k.
struct Tensor {
    i64 batch, length, heads;

    __device__ i64 rows() const { return batch * length * heads; }

    __device__ i64 index(Row row) const {
        i64 token = LAYOUT == LAYOUT_BSHD ? row.sequence * length + row.position
                                          : row.position * batch + row.sequence;
        return token * heads + row.head;
    }

    // Any order will do, and this one gives neighbouring threads the same head.
    __device__ Row row(i64 number) const {
        return {number / length % batch, number % length, number / length / batch};
    }
};

// Negative if the query sees none.
__device__ inline i64 last_visible_key(i64 query, i64 seq_q, i64 seq_kv) {
    i64 diagonal = MASK == MASK_CAUSAL ? query : query + seq_kv - seq_q;
    return MASK == MASK_NONE ? seq_kv - 1 : min(diagonal, seq_kv - 1);
}
