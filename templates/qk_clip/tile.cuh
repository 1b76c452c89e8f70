// A block's share of one matrix, on its way through registers.
#pragma once

#include "kgen/packed.cuh"

using namespace kgen;

constexpr int tile_size = BLOCK * ITEMS;

// The elements before the first aligned vector and after the last are taken one for each thread, so
// any address and any size move at full width.
template <typename T>
class Tile {
    static constexpr int width = VECTOR * sizeof(T) < 16 ? VECTOR : 16 / sizeof(T);
    static constexpr int loads = ITEMS / width;
    using Load = Vector<T, width>;

    Load *body, held[loads];
    T *edge, held_edge;
    u32 vectors;

  public:
    __device__ Tile(T *start, u32 size) {
        u32 head = min(u32(-reinterpret_cast<size_t>(start) / sizeof(T)) % width, size);
        body = reinterpret_cast<Load *>(start + head) + threadIdx.x;
        vectors = (size - head) / width;
#pragma unroll
        for (int i = 0; i < loads; i++)
            if (threadIdx.x + i * BLOCK < vectors)
                held[i] = BYPASS ? load_once(body + i * BLOCK) : body[i * BLOCK];

        u32 at = threadIdx.x < head ? threadIdx.x : threadIdx.x + vectors * width;
        edge = at < size ? start + at : nullptr;
        if (edge)
            held_edge = *edge;
    }

    __device__ void store_times(float factor) {
#pragma unroll
        for (int i = 0; i < loads; i++)
            if (threadIdx.x + i * BLOCK < vectors) {
                auto scaled = [&](int j) { return to_float(held[i].items[j]) * factor; };
                body[i * BLOCK] = bit_cast<Load>(rounded<T>(floats_from<width>(scaled)));
            }
        if (edge)
            *edge = from_float<T>(to_float(held_edge) * factor);
    }
};
