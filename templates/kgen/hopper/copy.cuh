// Copies of a tensor map's boxes, which one thread starts and the copy engine carries out.
// Coordinates are in elements, outermost first, as in the manifest.
#pragma once

#include "kgen/hopper/barrier.cuh"

namespace kgen::hopper {

__device__ inline void prefetch_map(const TensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

#define KGEN_LOAD_BOX(rank, coordinates, ...)                                                      \
    if constexpr (blocks == 1)                                                                     \
        asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx"  \
                     "::bytes [%0], [%1, " coordinates "], [%2];" ::"r"(to),                       \
                     "l"(&map), "r"(landed.address), "n"(0), __VA_ARGS__                           \
                     : "memory");                                                                  \
    else                                                                                           \
        asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx"  \
                     "::bytes.multicast::cluster [%0], [%1, " coordinates                          \
                     "], [%2], %3;" ::"r"(to),                                                     \
                     "l"(&map), "r"(landed.address), "h"(u16((1 << blocks) - 1)), __VA_ARGS__      \
                     : "memory")

// The box lands at `to`, and its bytes count at `landed`, in this block or in each of the cluster's
// `blocks`. The bytes outside the tensor are zeros, and count too.
template <int blocks = 1>
__device__ inline void load_box(u32 to, Barrier landed, const TensorMap &map, int row, int column) {
    KGEN_LOAD_BOX("2d", "{%4, %5}", "r"(column), "r"(row));
}

// For a box that nothing reads again: it is the first to leave the L2.
__device__ inline void load_box_once(u32 to, Barrier landed, const TensorMap &map, int row,
                                     int column) {
    asm volatile("{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy;\n"
                 "  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%3, %4}], [%2], policy; }" ::"r"(to),
                 "l"(&map), "r"(landed.address), "r"(column), "r"(row)
                 : "memory");
}

template <int blocks = 1>
__device__ inline void load_box(u32 to, Barrier landed, const TensorMap &map, int outermost,
                                int outer, int row, int column) {
    KGEN_LOAD_BOX("4d", "{%4, %5, %6, %7}", "r"(column), "r"(row), "r"(outer), "r"(outermost));
}

#undef KGEN_LOAD_BOX

// A box of four dimensions that is the first to leave the L2.
__device__ inline void load_box_once(u32 to, Barrier landed, const TensorMap &map, int outermost,
                                     int outer, int row, int column) {
    asm volatile("{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy;\n"
                 "  cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%3, %4, %5, %6}], [%2], policy; }" ::"r"(to),
                 "l"(&map), "r"(landed.address), "r"(column), "r"(row), "r"(outer), "r"(outermost)
                 : "memory");
}

// A thread that wrote a box, or read one with loads of its own, calls this before it signals to the
// one that will store or refill it. A barrier alone does not hold the copy engine back.
__device__ inline void yield_to_copies() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void store_box(const TensorMap &map, int row, int column, u32 from) {
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];\n"
                 "cp.async.bulk.commit_group;" ::"l"(&map),
                 "r"(column), "r"(row), "r"(from)
                 : "memory");
}

// Until all but this thread's latest stores have left shared memory.
template <int latest>
__device__ inline void wait_for_stores() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(latest) : "memory");
}

// A group's rounded sums of 16 columns become 16 rows of a swizzled box, from `address` on.
__device__ inline void store_turned(u32 address, const u32 (&words)[4]) {
    u32 row = lane() % 8 + lane() / 16 * 8;
    u32 chunk = threadIdx.x % group_threads / wave_size * 2 + lane() / 8 % 2;
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     address + row * 128 + (chunk ^ row % 8) * 16),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}

} // namespace kgen::hopper
