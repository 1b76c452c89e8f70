// From a tile's sums to the heads' results.
#pragma once

#include "problem.cuh"

// Takes in a thread's sums of a tile: `count` in each of its rows. column(i) is a constant, and a
// row sees `visible` columns; both count from the thread's first column. `visible` moves on to the
// next tile.
template <int rows, int count, typename Sum, typename Column>
__device__ __forceinline__ void take_sums(float *largest, int *visible, Sum sum, Column column) {
    int fewest = visible[0];
#pragma unroll
    for (int row = 1; row < rows; row++)
        fewest = min(fewest, visible[row]);
    if (fewest > column(count - 1)) {
#pragma unroll
        for (int i = 0; i < count; i++)
#pragma unroll
            for (int row = 0; row < rows; row++)
                largest[row] = max_or_nan(largest[row], sum(row, i));
    } else {
#pragma unroll
        for (int i = 0; i < count; i++)
#pragma unroll
            for (int row = 0; row < rows; row++)
                if (column(i) < visible[row])
                    largest[row] = max_or_nan(largest[row], sum(row, i));
    }
#pragma unroll
    for (int row = 0; row < rows; row++)
        visible[row] -= TILE_N;
}

// An atomic maximum in which a NaN wins. The old value must be canonical. As integers, positive
// floats rise up to the canonical NaN, and negative ones fall.
__device__ inline void raise_to(float *maximum, float value) {
    int bits = bit_cast<int>(canonical(value));
    if (bits >= 0)
        atomicMax(reinterpret_cast<int *>(maximum), bits);
    else
        atomicMin(reinterpret_cast<u32 *>(maximum), u32(bits));
}

// Gathers the maxima of a team's rows in shared memory, so that the result gets one atomic for each
// head, and only when the team moves on to other heads. A team has at least PACK threads.
template <int row_count>
class Maxima {
    float *gathered, *result;
    float scale;
    u32 me, first_head = 0, head_count = 0;

  public:
    float rows[row_count]; // the thread's own

    // `gathered` has room for PACK, and is in use only during a flush.
    __device__ Maxima(float *gathered, u32 me, float *result, float scale)
        : gathered(gathered), result(result), scale(scale), me(me) {
#pragma unroll
        for (float &row : rows)
            row = -infinity();
    }

    // row(i) is the place in the tile of rows[i], and meet() is the team's barrier.
    template <typename Row, typename Meet>
    __device__ __forceinline__ void flush(Row row, Meet meet) {
        if (me < PACK)
            gathered[me] = -infinity();
        meet();
#pragma unroll
        for (int i = 0; i < row_count; i++) {
            if (rows[i] != -infinity())
                raise_to(gathered + row(i) % PACK, rows[i]);
            rows[i] = -infinity();
        }
        meet();
        if (me < head_count)
            raise_to(result + first_head + me, scale * gathered[me]);
        meet();
    }

    template <typename Row, typename Meet>
    __device__ __forceinline__ void start(const Run &run, Row row, Meet meet) {
        if (head_count > 0 && run.first_head != first_head)
            flush(row, meet);
        first_head = run.first_head, head_count = run.head_count;
    }
};
