// How a lane loads its slices of one row of weights.
#pragma once

#include "kgen/skinny/stream.cuh"
#include "slices.cuh"

namespace moe::few {

// The row has k weights.
template <u32 k>
class Line {
    static constexpr u32 unit_bytes = 4 * sizeof(Chunk);

    const u8 *codes;
    const Scale *scales;
    u32 expert, row;

    __device__ static u32 own_block() { return Weights::block_of(matrix::group() * slice_codes); }

    // Of the unit's first slice. The two terms let the second become an instruction's offset.
    __device__ static u64 block_at(u32 first_unit, int step) {
        constexpr u64 unit_blocks = block_size ? unit_codes / block_size : 0;
        return unit_blocks ? first_unit * unit_blocks + step * unit_blocks
                           : Weights::block_of((first_unit + step) * unit_codes);
    }

    // `left` is the codes from the slice's first to the end of the row.
    template <bool whole_lines>
    __device__ __forceinline__ static void load_codes(Chunk &chunk, const u8 *first, int left) {
        if constexpr (k % slice_codes == 0) {
            if (left > 0)
                chunk = skinny::load_streamed<whole_lines>(reinterpret_cast<const Chunk *>(first));
            else if (!is_integer)
                chunk = {};
        } else {
            using Piece = Either<k * code_bits % 32 != 0, u16, u32>;
            constexpr int count = sizeof(Chunk) / sizeof(Piece);
            Vector<Piece, count> pieces;
#pragma unroll
            for (int i = 0; i < count; i++)
                pieces.items[i] = i * int(slice_codes) / count < left
                                      ? reinterpret_cast<const Piece *>(first)[i]
                                      : 0;
            chunk = bit_cast<Chunk>(pieces);
        }
    }

  public:
    Line() = default;

    __device__ __forceinline__ Line(const Weights &all, u32 expert, u32 row)
        : codes(all.code_address(row) + matrix::group() * sizeof(Chunk) +
                u64(expert) * all.n * all.row_bytes()),
          scales(is_float ? nullptr : all.of_expert(expert).scale_address(row, own_block())),
          expert(expert), row(row) {}

    // Of unit first_unit + step. The first is a multiple of `depth`, and lies within the row. Past
    // the row's end, integers are zero by their scale, whatever codes the slice held.
    template <int depth>
    __device__ __forceinline__ void load(WeightSlice &slice, u32 first_unit, int step) const {
        constexpr u32 fewest_codes = (k - 1) % (depth * unit_codes) + 1;
        int left = (step + 1) * unit_codes <= fewest_codes
                       ? unit_codes
                       : k - (first_unit + step) * unit_codes - matrix::group() * slice_codes;
        constexpr bool whole_lines = depth % 2 == 0 && k % (2 * unit_codes) == 0;
        load_codes<whole_lines>(slice.codes,
                                codes + u64(first_unit) * unit_bytes + step * unit_bytes, left);
#pragma unroll
        for (int i = 0; i < (is_float ? 0 : slice_blocks); i++)
            slice.scales[i] =
                i * int(block_size) < left ? scales[block_at(first_unit, step) + i] : Scale{};
    }

    // A row's zero points are few enough to come from the cache as they are needed.
    __device__ __forceinline__ const u8 *zero_points(const Weights &all) const {
        return all.zero_points + expert * all.zero_point_offset(all.n, 0) +
               all.zero_point_offset(row, 0);
    }

    // Of the ith block of the lane's slice.
    __device__ __forceinline__ u32 zero_point(const Weights &all, u32 unit, int i) const {
        u32 block = min(u32(block_at(unit, 0)) + own_block() + i, Weights::block_of(k - 1));
        u32 byte = zero_points(all)[block / Weights::codes_in_byte];
        return BlockBits{{}, byte, Weights::zero_point_shift(row, block)}.zero_point();
    }
};

} // namespace moe::few
