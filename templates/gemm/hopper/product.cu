// gemm on sm_90. One thread copies tiles into a ring of stages, while groups of four waves multiply
// them. It runs on into the next tile while they store the last one.
#include "output.cuh"
#include "producer.cuh"
#if FORMAT != FORMAT_BF16 && FORMAT != FORMAT_FP8
#include "weights.cuh"
#endif

using namespace gemm;

// Calls put(sums, tile) for each of the block's tiles.
template <typename Put>
__device__ __forceinline__ void consume(Stages &ring, Tiles &tiles, u32 first_band,
                                        [[maybe_unused]] const B &b, [[maybe_unused]] u32 pockets,
                                        Put put) {
    Sums<TILE_M> sums[bands];
#if FORMAT == FORMAT_BF16
    for (Tile tile; tiles.take(tile); put(sums, tile))
        sum_stages<bf16, Stage>(sums, ring, first_band, tile.steps);
#elif FORMAT == FORMAT_FP8
    for (Tile tile; tiles.take(tile); put(sums, tile))
        sum_fp8_stages<BElement, AElement, Stage>(sums, ring, first_band, tile.steps);
#else
    static_assert(Weights::bytes == POCKET_BYTES, "the manifest sets aside another size");
    Weights weights(b, first_band, pockets);
    Tile next;
    tiles.take(next);
    weights.open(next);
    for (bool has_next = true; has_next;) {
        Tile tile = next;
        sum_decoded_stages<bf16>(sums, ring, weights, tile.steps);
        has_next = tiles.take(next);
        if (has_next)
            weights.open(next);
#pragma unroll
        for (int i = 0; i < bands * sums->count; i++)
            sums[i / sums->count].items[i % sums->count] *= Weights::gain;
        put(sums, tile);
    }
#endif
}

KGEN_KERNEL gemm_hopper(const __grid_constant__ TensorMap a_boxes,
                        const __grid_constant__ TensorMap b_boxes,
                        const __grid_constant__ TensorMap c_boxes, const u8 *b, const u8 *b_scale,
                        const float *a_factor, const float *b_factor, const float *bias, DTYPE_T *c,
                        float *partials, u32 m, u32 n, u32 k, u32 order, u32 split) {
    u32 outboxes = shared_start() + Stages::data_bytes, group = group_index();
    u32 pockets = outboxes + consumers * Outbox<DTYPE_T>::bytes;
    Stages ring(shared_start(), pockets + POCKET_BYTES);
    Tiles tiles(m, n, k, order, split);
    if (threadIdx.x == 0)
        ring.start(consumers);
    publish_barriers<cluster_blocks>();

    if (group == consumers) {
        give_registers<consumers>();
        if (threadIdx.x % group_threads == 0)
            Producer(a_boxes, b_boxes).run(ring, tiles);
    } else {
        take_registers<consumers>();
        wait_for_previous_kernel();
        let_next_kernel_start();
        Result result(c, a_factor, b_factor, bias, m, n);
        Outbox<DTYPE_T> outbox(outboxes, group);
        consume(ring, tiles, group * bands, B{b, b_scale, n, k}, pockets,
                [&](const auto &sums, const Tile &tile) {
#pragma unroll
                    for (int band = 0; band < bands; band++) {
                        u32 col = tile.col + (group * bands + band) * band_rows;
                        if constexpr (BOXES > 0)
                            outbox.put(result, c_boxes, sums[band], tile.row, col);
                        else if constexpr (USES_PARTIALS)
                            put_directly(Partial(partials, tile.part, m, n), sums[band], tile.row,
                                         col);
                        else
                            put_directly(result, sums[band], tile.row, col);
                    }
                });
        outbox.drain();
    }
}
