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

    T *start, held_edge;
    Load held[loads];
    u32 size, head, vectors;

    __device__ Load *vector_at(u32 index) const {
        return reinterpret_cast<Load *>(start + head) + index;
    }

    __device__ u32 edge() const { return threadIdx.x + (threadIdx.x < head ? 0 : vectors * width); }

  public:
    __device__ Tile(T *start, u32 size) : start(start), size(size) {
        head = min(u32(-reinterpret_cast<size_t>(start) / sizeof(T)) % width, size);
        vectors = (size - head) / width;
#pragma unroll
        for (u32 i = 0, at = threadIdx.x; i < loads; i++, at += BLOCK)
            if (at < vectors)
                held[i] = BYPASS ? load_once(vector_at(at)) : *vector_at(at);
        if (edge() < size)
            held_edge = start[edge()];
    }

    __device__ void store_times(float factor) {
#pragma unroll
        for (u32 i = 0, at = threadIdx.x; i < loads; i++, at += BLOCK)
            if (at < vectors) {
                auto scaled = [&](int j) { return to_float(held[i].items[j]) * factor; };
                *vector_at(at) = bit_cast<Load>(rounded<T>(floats_from<width>(scaled)));
            }
        if (edge() < size)
            start[edge()] = from_float<T>(to_float(held_edge) * factor);
    }
};
