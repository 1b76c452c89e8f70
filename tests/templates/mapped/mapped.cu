#include <cuda.h>

constexpr int tile_size = TILE_ROWS * TILE_COLS;

__device__ unsigned address_of(const void *shared) {
    return unsigned(__cvta_generic_to_shared(shared));
}

__device__ void load_tile(int *tile, const CUtensorMap *map, unsigned barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];" ::"r"(address_of(tile)),
                 "l"(map), "r"(blockIdx.x * TILE_COLS), "r"(blockIdx.y * TILE_ROWS), "r"(barrier)
                 : "memory");
}

__device__ void store_tile(const int *tile, const CUtensorMap *map) {
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%1, {%2, %3}], [%0];"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"r"(address_of(tile)),
                 "l"(map), "r"(blockIdx.x * TILE_COLS), "r"(blockIdx.y * TILE_ROWS)
                 : "memory");
}

__device__ bool has_arrived(unsigned barrier) {
    int done;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0;"
                 " selp.s32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier)
                 : "memory");
    return done;
}

// A swizzle exchanges the 16-byte pieces of each 128 bytes.
__device__ int swizzled(int i) {
    return SWIZZLE ? i ^ (i >> 3 & (SWIZZLE / 4 - 4)) : i;
}

__global__ void add_tiles(const __grid_constant__ CUtensorMap first,
                          __grid_constant__ const CUtensorMap second,
                          const __grid_constant__ CUtensorMap result, const int *extra) {
    __shared__ alignas(1024) int tiles[3][tile_size < 256 ? 256 : tile_size];
    __shared__ unsigned long long arrivals;
    unsigned barrier = address_of(&arrivals);
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;"
                     "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                     "r"(tile_size * (extra ? 8 : 4))
                     : "memory");
        load_tile(tiles[0], &first, barrier);
        if (extra)
            load_tile(tiles[1], &second, barrier);
    }
    __syncthreads();
    while (!has_arrived(barrier))
        continue;
    for (int i = threadIdx.x; i < tile_size; i += blockDim.x)
        tiles[2][i] = tiles[0][swizzled(i)] + (extra ? tiles[1][swizzled(i)] : 0);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0)
        store_tile(tiles[2], &result);
}
