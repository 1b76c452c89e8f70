// The part of a row that a thread holds. It stays packed in registers.
#pragma once

#include "formula.cuh"
#include "kgen/memory.cuh"
#include "team.cuh"

// A run is the neighbouring elements that one thread takes at once.
constexpr int run_length = NORM_RUN_LENGTH;
using Run = Packed<DTYPE_T, run_length>;
using Chunks = Vector<Chunk, sizeof(Run) / sizeof(Chunk)>;

// Elements that are moved one by one lie a team's width apart, so that neighbouring lanes touch
// neighbouring addresses. But the quantiser needs them together.
template <bool aligned>
constexpr u32 element_step = aligned || NORM_IS_FUSED ? 1 : team_size;

// Where a run lies in its row. At the row's end it can be empty and, unless aligned, short.
template <bool aligned>
struct Span {
    u32 first, offset, cols; // `offset` is known when compiling, so it costs an address nothing
    bool is_inside;

    __device__ bool has(int i) const {
        return is_inside || first + offset + (aligned ? 0 : i * element_step<false>) < cols;
    }

    // What lies past the end reads as zero.
    template <bool once = false>
    __device__ Run load(const DTYPE_T *line) const {
        const DTYPE_T *address = line + first + offset;
        if constexpr (aligned) {
            const Chunk *from = reinterpret_cast<const Chunk *>(address);
            Chunks chunks = {};
#pragma unroll
            for (u32 i = 0; i < sizeof(Run) / sizeof(Chunk); i++)
                if (has(0))
                    chunks.items[i] = once && sizeof(Run) == 16 ? load_once(from) : from[i];
            return bit_cast<Run>(chunks);
        } else {
            Vector<DTYPE_T, run_length> elements = {};
#pragma unroll
            for (int i = 0; i < run_length; i++)
                if (has(i))
                    elements.items[i] = address[i * element_step<false>];
            return bit_cast<Run>(elements);
        }
    }
};

// A thread's runs of one stretch of a row, a team's width apart. The first `inside` of them are
// known to lie within the row.
template <bool aligned, int run_count, int inside = 0>
struct Tile {
    static constexpr int count = run_count;
    static constexpr u32 width = count * team_size * run_length;
    u32 first, cols;
    Run runs[count];

    __device__ Span<aligned> span(int run) const {
        return {first, u32(run * team_size * run_length), cols, run < inside};
    }

    template <bool once = false>
    __device__ static Tile load(const DTYPE_T *line, u32 start, u32 cols) {
        Tile tile;
        tile.first = start + team_member() * (element_step<aligned> == 1 ? run_length : 1);
        tile.cols = cols;
#pragma unroll
        for (int run = 0; run < count; run++)
            tile.runs[run] = tile.span(run).template load<once>(line);
        return tile;
    }

    // Widening a run again takes fewer registers than keeping it wide, which a compiler does unless
    // the words seem to have changed. `cols` is below 2^31, so they have not.
    __device__ Run again(int index, int turn) const {
        Run run = runs[index];
#pragma unroll
        for (u32 &word : run.words)
            if (sizeof(DTYPE_T) == 2 && (is_layer || sizeof runs > 64))
                word ^= cols >> 31 << turn;
        return run;
    }

    __device__ float sum() const {
        float sums[2] = {};
#pragma unroll
        for (int run = 0; run < count; run++)
#pragma unroll
            for (int i = 0; i < run_length; i++)
                sums[i % 2] += runs[run][i];
        return sums[0] + sums[1];
    }

    __device__ float squares(float mean) const {
        float sums[2] = {};
#pragma unroll
        for (int run = 0; run < count; run++) {
            Run x = is_layer ? again(run, 1) : runs[run];
#pragma unroll
            for (int i = 0; i < run_length; i++) {
                float centred = x[i] - (is_layer && span(run).has(i) ? mean : 0.0f);
                sums[i % 2] = fmaf(centred, centred, sums[i % 2]);
            }
        }
        return sums[0] + sums[1];
    }
};
