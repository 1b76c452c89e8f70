// From a group's sums to c. Their rows are c's columns.
#pragma once

#include "../result.cuh"
#include "tiles.cuh"

namespace gemm {

// Lanes with the same row of c write 32 neighbouring bytes of f32.
template <typename Destination>
__device__ __forceinline__ void put_directly(const Destination &to, const Sums<TILE_M> &sums,
                                             u32 row, u32 col) {
#pragma unroll
    for (int i = 0; i < sums.count; i++)
        to.put(row + sums.column(i), col + sums.row(i), sums.items[i]);
}

// For 16-bit results: a group's ring of boxes in shared memory, which drain while it goes on.
template <typename T>
class Outbox {
    static constexpr int box_bytes = BOX_ROWS * slab_row_bytes;
    u32 start, group, index = 0;

    static __device__ bool is_leader() { return threadIdx.x % group_threads == 0; }

    // Sixteen rows of c, as store_turned takes them.
    static __device__ __forceinline__ void write(u32 address, const Result &result,
                                                 const float *sums, const float (&biases)[2]) {
        auto run =
            floats_from<8>([&](int i) { return result.finished(sums[i], biases[i / 2 % 2]); });
        store_turned(address, rounded<T>(run).words);
    }

  public:
    static constexpr int bytes = BOXES * box_bytes;

    __device__ Outbox(u32 all, u32 group) : start(all + group * bytes), group(group) {}

    __device__ __forceinline__ void put(const Result &result, const TensorMap &c_boxes,
                                        const Sums<TILE_M> &sums, u32 row, u32 col) {
        float biases[2] = {result.bias_of(col + sums.row(0)), result.bias_of(col + sums.row(2))};
#pragma unroll
        for (int top = 0; top < TILE_M; top += BOX_ROWS) {
            u32 box = start + index * box_bytes;
            index = index + 1 == BOXES ? 0 : index + 1;
            if (is_leader())
                wait_for_stores<BOXES - 1>();
            group_sync(group);
#pragma unroll
            for (int i = 0; i < BOX_ROWS; i += 16)
                write(box + i * slab_row_bytes, result, sums.items + (top + i) / 2, biases);
            yield_to_copies();
            group_sync(group);
            if (is_leader())
                store_box(c_boxes, row + top, col, box);
        }
    }

    __device__ void drain() const {
        if (BOXES > 0 && is_leader())
            wait_for_stores<0>();
    }
};

} // namespace gemm
