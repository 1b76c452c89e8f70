// Where the tiled path finds a run's queries and keys, as kgen/product/loaders.cuh asks.
#pragma once

#include "kgen/product/loaders.cuh"
#include "problem.cuh"

constexpr u32 slab_chunks = TILE_K * sizeof(DTYPE_T) / sizeof(Chunk);
constexpr u32 slabs = (DEPTH + TILE_K - 1) / TILE_K;

// One sequence of q or k, from one head on. Sizes are in chunks.
struct Sequence {
    const Chunk *start;
    u64 stride;
    u32 width;

    __device__ Sequence(const DTYPE_T *tensor, u32 batch, u32 length, u32 heads, u32 head_dim,
                        u32 sequence, u32 head)
        : width(head_dim * sizeof(DTYPE_T) / sizeof(Chunk)) {
        bool swaps = LAYOUT == LAYOUT_SBHD;
        u64 token = u64(sequence) * (swaps ? 1 : length);
        start = reinterpret_cast<const Chunk *>(tensor) + (token * heads + head) * width;
        stride = u64(swaps ? batch : 1) * heads * width;
    }
};

struct Undecoded {
    static constexpr int growth = 1;
    __device__ static Chunk decode(const Chunk &fetched, int) { return fetched; }
};

// The last query and head stand in for those that only fill the tile.
struct QuerySource : Undecoded {
    Sequence q;
    Run run;
    u32 seq_q;

    __device__ const Chunk *line(u32 row) const {
        return q.start + min(run.query(row), seq_q - 1) * q.stride +
               min(row % PACK, run.head_count - 1) * q.width;
    }

    __device__ Chunk fetch(const Chunk *line, u32 chunk) const {
        Chunk fetched = line[min(chunk, q.width - 1)];
        return chunk < q.width ? fetched : Chunk{};
    }
};

// The run's tiles of keys are one long operand: after a tile's slabs come those of the next.
__device__ inline u32 keys_before(u32 chunk) {
    return chunk / slab_chunks / slabs * TILE_N;
}

__device__ inline u32 within_key(u32 chunk) {
    return chunk / slab_chunks % slabs * slab_chunks + chunk % slab_chunks;
}

// For keys that all lie in one window.
struct NearKeys : Undecoded {
    product::Window window;
    u32 stride, end, width; // the first two in bytes

    __device__ NearKeys(const Sequence &k, const Run &run)
        : window(k.start + run.first_key * k.stride), stride(u32(k.stride * sizeof(Chunk))),
          end((run.end_key - run.first_key) * stride), width(k.width) {}

    __device__ u32 line(u32 key) const { return key * stride; }

    __device__ product::Spot spot(u32 line, u32 chunk) const {
        u32 tile = keys_before(chunk) * stride;
        return {line, tile + within_key(chunk) * u32(sizeof(Chunk)),
                line + tile < end && (FILLS_SLABS || within_key(chunk) < width)};
    }

    __device__ Chunk fetch(u32 line, u32 chunk) const {
        return window.load<Chunk>(spot(line, chunk));
    }
};

struct FarKeys : Undecoded {
    Sequence k;
    u32 first, end;

    __device__ u32 line(u32 key) const { return first + key; }

    __device__ Chunk fetch(u32 line, u32 chunk) const {
        u64 key = min(line + keys_before(chunk), end - 1);
        Chunk fetched = k.start[key * k.stride + min(within_key(chunk), k.width - 1)];
        return within_key(chunk) < k.width ? fetched : Chunk{};
    }
};
