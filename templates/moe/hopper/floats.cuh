// Float weights go to wgmma as they land, in the same stages as the activations.
#pragma once

#include "inputs.cuh"
#include "tokens.cuh"

namespace moe::sm90 {

template <typename Shape>
class FloatFeed {
    static constexpr int tile_n = Shape::tile_n, halves = Shape::halves;
    using Stage = StageLayout<tile_n, TILE_M, Shape::tile_k / slab_elements>;
    using Stages = Ring<Shape::stages, Stage::bytes, Shape::cluster>;

    Stages ring;
    u32 k, steps;

    __device__ void load_stage(u32 stage, Barrier landed, const TensorMap &map, const Job &job,
                               u32 step) const {
#pragma unroll
        for (int i = 0; i < Stage::slabs * tile_n / band_rows; i++) {
            int slab = i % Stage::slabs, band = i / Stage::slabs;
            load_weights(stage + Stage::left(slab) + band * band_bytes, landed, map, job.expert,
                         (job.line + band * band_rows) / halves,
                         (step * Stage::slabs + slab) * slab_elements);
        }
    }

  public:
    static constexpr int data_bytes = Stages::data_bytes;
    // In the chunked layout, a band has its gates and then its ups.
    static constexpr bool splits_bands = halves == 2;

    __device__ FloatFeed(u32 data, u32 barriers, const Weights &weights)
        : ring(data, barriers), k(weights.k), steps((weights.k - 1) / Shape::tile_k + 1) {}

    __device__ void start(u32 consumers) const {
        ring.start(consumers, 1 + (Shape::gathers ? Tokens::threads : 1));
    }

    // The tile's line whose sums are in this row.
    static __device__ u32 line_of(u32 row) {
        u32 at = row % band_rows;
        return splits_bands ? row - at + at % 32 * 2 + at / 32 : row;
    }

    // By three waves, numbered from 0.
    __device__ __forceinline__ void copy(u32 wave, Jobs<Shape> &jobs, const TensorMap &input_boxes,
                                         const TensorMap &weight_boxes, const Tokens &tokens) {
        if (Shape::gathers && wave < 2)
            return tokens.fetch<Stage>(ring, jobs, steps, k);
        if (wave == 0)
            return copy_inputs<Stage, Shape::cluster>(ring, jobs, input_boxes, steps);
        prefetch_map(weight_boxes);
        for (Job job; jobs.take(job); wave_sync()) {
            if (wave != 2 || lane() != 0)
                continue;
#pragma unroll 1
            for (u32 step = 0; step < steps; step++)
                ring.fill(
                    [&](u32 stage, Barrier landed) {
                        load_stage(stage, landed, weight_boxes, job, step);
                    },
                    Stage::slabs * tile_n * slab_row_bytes);
        }
    }

    template <typename Outbox>
    __device__ __forceinline__ void sum(Sums<TILE_M> (&sums)[1], const Job &job, u32 band,
                                        Outbox &outbox) {
        Either<Shape::gathers, Fenced<Stages>, Stages &> stages{ring};
        sum_stages<Element, Stage>(sums, stages, band, steps, FirstColumns{job.rows},
                                   [&] { outbox.send_some(); });
    }
};

} // namespace moe::sm90
