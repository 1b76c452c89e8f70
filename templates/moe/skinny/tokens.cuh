// The two ways in which a few rows of activations reach the lanes. With either, row_at(i) is the
// address of the block's row i, and own_row(x) is the lane's row in its xth instruction.
#pragma once

#include "slices.cuh"

namespace moe::few {

// Through the first-level cache, for rows of any length.
template <int across, u32 k>
class CachedTokens {
    const Element *rows[across];

  public:
    template <typename RowAt, typename OwnRow>
    __device__ __forceinline__ void take(Part *, u32, RowAt row_at, OwnRow own_row) {
#pragma unroll
        for (int x = 0; x < across; x++)
            rows[x] = row_at(own_row(x));
    }

    __device__ __forceinline__ Part part(int x, u32 unit, int number) const {
        return token_part<k, false>(rows[x], 4 * unit + matrix::group(), number);
    }
};

// Whole rows in shared memory, ready to multiply. The whole block takes them together.
template <int across, u32 k>
class StagedTokens {
    static constexpr u32 unit_parts = 4 * parts, held = 4;
    const Part *rows[across];

  public:
    template <typename RowAt, typename OwnRow>
    __device__ __forceinline__ void take(Part *shared, u32 count, RowAt row_at, OwnRow own_row) {
        // Neighbouring rows start in different halves of the banks.
        constexpr u32 length = (k + unit_codes - 1) / unit_codes * unit_parts, stride = length | 4;
        // The waves share out the rows first, since each has a trip to memory of its own.
        u32 sharing = max(KGEN_THREADS / wave_size >> (32 - __clz(count - 1)), 1);
        u32 threads = sharing * wave_size, shift = __popc(threads - 1);
#pragma unroll 1
        for (u32 row = threadIdx.x >> shift; row < count; row += KGEN_THREADS >> shift) {
            const Element *from = row_at(row);
#pragma unroll 1
            for (u32 first = threadIdx.x & (threads - 1); first < length; first += held * threads) {
                Part loaded[held];
#pragma unroll
                for (u32 j = 0; j < held; j++)
                    loaded[j] =
                        token_part<k, true>(from, (first + j * threads) / parts, first % parts);
                Part *to = shared + row * stride + first / unit_parts * unit_parts +
                           first % parts * 4 + first / parts % 4;
#pragma unroll
                for (u32 j = 0; j < held; j++)
                    if (first + j * threads < length)
                        to[j * threads] = loaded[j];
            }
        }
#pragma unroll
        for (int x = 0; x < across; x++)
            rows[x] = shared + own_row(x) * stride + matrix::group();
        __syncthreads();
    }

    __device__ __forceinline__ Part part(int x, u32 unit, int number) const {
        return (rows[x] + unit * unit_parts)[4 * number];
    }
};

} // namespace moe::few
