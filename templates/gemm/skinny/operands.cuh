// How the slices of a and b reach the lanes.
#pragma once

#include "slices.cuh"

namespace gemm {

template <bool is_inside, typename Operand>
__device__ __forceinline__ Slice load_slice(const Operand &x, u32 row, u32 unit) {
    Slice slice = {};
#pragma unroll
    for (int i = 0; i < slice_chunks; i++) {
        u32 chunk = unit * unit_chunks + 4 * i + matrix::group();
        auto *address = reinterpret_cast<const Chunk *>(x.chunk_address(row, chunk));
        slice.chunks[i] = is_inside ? load_once(address) : x.load_chunk(row, chunk);
    }
    u32 block = unit * unit_blocks + matrix::group() * unit_blocks / 4;
    if constexpr (is_nvfp4)
        slice.scales = is_inside ? *reinterpret_cast<const u16 *>(x.scale_address(row, block))
                                 : x.load_scale(row, block) | x.load_scale(row, block + 1) << 8;
    else if constexpr (is_mx)
        slice.scales = is_inside ? *x.scale_address(row, block) : x.load_scale(row, block);
    return slice;
}

struct Slices {
    using WeightSlice = Slice;
    using TokenSlice = Slice;

    A a;
    B b;
    u32 first_row, first_col;

    template <typename Sums, typename Weights, typename Tokens>
    __device__ __forceinline__ void multiply(Sums &sums, const Weights &weights,
                                             const Tokens &tokens) const {
        multiply_slices(sums, weights, tokens);
    }
};

struct LoadedOperands : Slices {
    __device__ bool is_inside(u32 unit, u32 count) const {
        return has_whole_rows && first_col + TILE_N <= b.rows &&
               (unit + count) * unit_chunks <= b.chunks() &&
               (!is_nvfp4 || (is_aligned<u16>(a.scales) && is_aligned<u16>(b.scales)));
    }

    template <bool is_inside>
    __device__ __forceinline__ Slice load_weights(u32 row, u32 unit) const {
        return load_slice<is_inside>(b, first_col + row, unit);
    }

    // Sums for the rows past m are dropped, so any row does for them.
    template <bool is_inside>
    __device__ __forceinline__ Slice load_tokens(u32 row, u32 unit) const {
        return load_slice<is_inside>(a, min(first_row + row, a.rows - 1), unit);
    }
};

// For stages in shared memory, whose `weights` and `tokens` each have `codes` and `scales`.
struct StagedSlices : Slices {
    template <typename Rows>
    static __device__ __forceinline__ Slice read(const Rows &rows, int row, int unit) {
        Slice slice = {};
        int group = opaque(matrix::group()); // or rows do not become offsets in the instructions
#pragma unroll
        for (int i = 0; i < slice_chunks; i++)
            slice.chunks[i] = rows.codes.template read<Chunk>(row, unit, group * slice_chunks + i);
        if constexpr (is_nvfp4)
            slice.scales = rows.scales.template read<u16>(row, unit, group);
        else if constexpr (is_mx)
            slice.scales = rows.scales.template read<u8>(row, unit, group);
        return slice;
    }

    template <typename Stage>
    __device__ __forceinline__ Slice read_weights(const Stage &stage, int row, int unit) const {
        return read(stage.weights, row, unit);
    }

    template <typename Stage>
    __device__ __forceinline__ Slice read_tokens(const Stage &stage, int row, int unit) const {
        return read(stage.tokens, row, unit);
    }
};

// For plain layouts, with rows of whole chunks, and of whole words of scales.
template <typename Crew, int rows>
struct Shelves {
    skinny::Shelf<Crew, rows, Chunk, unit_chunks> codes;
    skinny::Shelf<Crew, has_scales ? rows : 1, u32, (unit_blocks + 3) / 4> scales;

    template <typename Operand>
    __device__ __forceinline__ void fill(const Crew &crew, u32 unit, const Operand &x, u32 top) {
        u32 count = x.rows - min(top, x.rows);
        codes.fill(crew, unit, x.chunk_address(top, 0), x.chunks(), count,
                   [&](u32 row) { return row * x.row_bytes(); });
        if constexpr (has_scales)
            scales.fill(crew, unit, x.scale_address(top, 0), x.blocks() / 4, count,
                        [&](u32 row) { return row * x.blocks(); });
    }
};

struct CopiedOperands : StagedSlices {
    template <typename Crew>
    struct Stage {
        Shelves<Crew, Crew::rows> weights;
        Shelves<Crew, Crew::tokens> tokens;
    };

    template <typename Crew>
    __device__ __forceinline__ void fill(Stage<Crew> &stage, const Crew &crew, u32 unit) const {
        stage.weights.fill(crew, unit, b, first_col + crew.first_row);
        stage.tokens.fill(crew, unit, a, first_row);
    }
};

} // namespace gemm
