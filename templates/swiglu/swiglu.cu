// The outputs are one flat run, cut into tiles, so that short rows leave no thread idle.
#include "kgen/packed.cuh"
#include "kgen/swiglu.cuh"

using namespace kgen;

using Element = DTYPE_T;
using Activation = Swiglu<LIMIT_AFTER_ACTIVATION>;

constexpr bool is_chunked = LAYOUT == LAYOUT_CHUNKED;
constexpr int tile_size = BLOCK * VECTOR * UNROLL;
constexpr int loose_count = VECTOR * UNROLL < 4 ? VECTOR * UNROLL : 4; // without vectors

// The gates and ups of `width` neighbouring outputs, as they lie in x.
template <int width>
struct Inputs {
    static constexpr bool is_one_load = !is_chunked && width > 1 && width * sizeof(Element) < 16;
    static constexpr int loads = is_one_load ? 1 : 2, load_width = 2 * width / loads;
    using Load = Vector<Element, load_width>;

    Load parts[loads];

    __device__ static const Load *part_of(const Element *first, u32 inter, int part) {
        return reinterpret_cast<const Load *>(first + part * (is_chunked ? inter : width));
    }

    __device__ static void prefetch_from(const Element *first, u32 inter) {
        prefetch(first);
        if (is_chunked)
            prefetch(first + inter);
    }

    // Two interleaved loads share their sectors, so those need the cache.
    __device__ void load(const Element *first, u32 inter) {
#pragma unroll
        for (int i = 0; i < loads; i++)
            parts[i] = BYPASS && (is_chunked || is_one_load) ? load_once(part_of(first, inter, i))
                                                             : *part_of(first, inter, i);
    }

    __device__ float at(int i) const {
        return to_float(parts[i / load_width].items[i % load_width]);
    }

    __device__ Vector<Element, width> activate(Activation activation) const {
        auto output = [&](int i) {
            return is_chunked ? activation(at(i), at(width + i))
                              : activation(at(2 * i), at(2 * i + 1));
        };
        if constexpr (width == 1)
            return {from_float<Element>(output(0))};
        else
            return bit_cast<Vector<Element, width>>(rounded<Element>(floats_from<width>(output)));
    }
};

struct Tile {
    const Element *x; // the first output's gate
    Element *y;
    u32 size, column, inter;

    // In the chunked layout, each row's end is followed by its ups.
    __device__ const Element *gate_of(u32 output) const {
        return x + (is_chunked ? output + u64((column + output) / inter * inter) : 2 * output);
    }

    // Addresses are worked out while the previous kernel ends. Then all loads start at once, with
    // no branch: those past the end read the last vector again.
    template <int width, int count>
    __device__ void activate(u32 first, Activation activation) const {
        const Element *gates[count];
        Inputs<width> inputs[count];
        first += threadIdx.x * width;
#pragma unroll
        for (int i = 0; i < count; i++) {
            gates[i] = gate_of(min(first + i * BLOCK * width, size - width));
            if (PREFETCH && width == VECTOR)
                Inputs<width>::prefetch_from(gates[i], inter);
        }
        wait_for_previous_kernel();
        let_next_kernel_start();
#pragma unroll
        for (int i = 0; i < count; i++)
            inputs[i].load(gates[i], inter);
#pragma unroll
        for (u32 i = 0, at = first; i < count; i++, at += BLOCK * width) {
            Vector<Element, width> outputs = inputs[i].activate(activation);
            if (at < size)
                *reinterpret_cast<Vector<Element, width> *>(y + at) = outputs;
        }
    }
};

KGEN_KERNEL swiglu(const Element *x, Element *y, i64 count, int inter, float alpha, float beta,
                   float limit) {
    Activation activation = {alpha, beta, limit};
    bool has_vectors = is_aligned<Inputs<VECTOR>::Load>(x) &&
                       is_aligned<Vector<Element, VECTOR>>(y) &&
                       (!is_chunked || inter % VECTOR == 0);
    for (i64 start = i64(blockIdx.x) * tile_size; start < count;
         start += i64(gridDim.x) * tile_size) {
        u32 column = is_chunked ? u32(u64(start) % u32(inter)) : 0;
        Tile tile = {x + 2 * start - column, y + start, u32(min(count - start, i64(tile_size))),
                     column, u32(inter)};
        if (has_vectors && tile.size % VECTOR == 0) {
            tile.activate<VECTOR, UNROLL>(0, activation);
            continue;
        }
#pragma unroll 1
        for (u32 first = 0; first < tile.size; first += BLOCK * loose_count)
            tile.activate<1, loose_count>(first, activation);
    }
}
