// The consumers' main loops. Each takes stages from a ring, and leaves a group's sums for one tile.
// A group has `bands` bands of the left operand, and the whole width of the right one.
#pragma once

#include "kgen/hopper/ring.cuh"
#include "kgen/hopper/wgmma.cuh"

namespace kgen::hopper {

constexpr int band_bytes = band_rows * slab_row_bytes;

// A stage is `slabs` slabs, each with the left operand's rows and then the right one's.
template <int left_rows, int right_rows, int slab_count = 1>
struct StageLayout {
    static constexpr int slabs = slab_count;
    static constexpr int slab_bytes = (left_rows + right_rows) * slab_row_bytes;
    static constexpr int bytes = slabs * slab_bytes;

    static constexpr __device__ int left(int slab) { return slab * slab_bytes; }
    static constexpr __device__ int right(int slab) {
        return left(slab) + left_rows * slab_row_bytes;
    }
};

template <typename Registers, int count>
__device__ __forceinline__ void settle(Registers (&all)[count]) {
#pragma unroll
    for (Registers &each : all)
        each.settle();
}

// A main loop makes all its sums, or only their first `columns`, rounded up to 16. It then picks
// among the widths for each stage: with a loop for each width, the assembler runs out of registers.
struct AllColumns {
    template <int width, typename Visit>
    __device__ __forceinline__ void pick(Visit visit) const {
        visit(Width<width>());
    }
};

struct FirstColumns {
    u32 columns;

    template <int widest, int narrowest = 16, typename Visit>
    __device__ __forceinline__ void pick(Visit visit) const {
        constexpr int middle = (narrowest + widest) / 32 * 16;
        if constexpr (narrowest == widest)
            visit(Width<widest>());
        else if (columns <= middle)
            pick<middle, narrowest>(visit);
        else
            pick<widest, middle + 16>(visit);
    }
};

struct Nothing {
    __device__ void operator()() const {}
};

// For 16-bit operands, over one stage or more. One stage's products run while the next's are
// queued, and while meanwhile() does a little of some other work.
template <typename Element, typename Layout, typename Ring, int bands, int width,
          typename Columns = AllColumns, typename Meanwhile = Nothing>
__device__ __forceinline__ void sum_stages(Sums<width> (&sums)[bands], Ring &ring, u32 first_band,
                                           int stages, Columns columns = {},
                                           Meanwhile meanwhile = {}) {
#pragma unroll 1
    for (int i = 0; i < stages; i++) {
        Operand stage(ring.take());
        columns.template pick<width>([&](auto used) {
            begin_products();
#pragma unroll
            for (int slab = 0; slab < Layout::slabs; slab++)
#pragma unroll
                for (int band = 0; band < bands; band++)
                    multiply_slab<Element>(
                        sums[band].first(used),
                        stage + (Layout::left(slab) + (first_band + band) * band_bytes),
                        stage + Layout::right(slab), i > 0 || slab > 0);
            end_products();
        });
        wait_for_products<1>();
        if (i > 0)
            ring.release();
        meanwhile();
    }
    wait_for_products<0>();
    ring.release();
    settle(sums);
}

// For FP8, whose products keep fewer bits than f32: each slab's 128 terms are summed apart, and
// then added in f32. The other groups keep the matrix units busy meanwhile.
template <typename Left, typename Right, typename Layout, typename Ring, int bands, int width>
__device__ __forceinline__ void sum_fp8_stages(Sums<width> (&sums)[bands], Ring &ring,
                                               u32 first_band, int stages) {
    Sums<width> part;
#pragma unroll
    for (Sums<width> &band : sums)
        band = {};
#pragma unroll 1
    for (int i = 0; i < stages; i++) {
        Operand stage(ring.take());
#pragma unroll
        for (int turn = 0; turn < Layout::slabs * bands; turn++) {
            int slab = turn / bands, band = turn % bands;
            part.settle();
            begin_products();
            multiply_slab<Left, Right>(
                part, stage + (Layout::left(slab) + (first_band + band) * band_bytes),
                stage + Layout::right(slab), false);
            end_products();
            wait_for_products<0>();
            part.settle();
            if (turn + 1 == Layout::slabs * bands)
                ring.release();
#pragma unroll
            for (int j = 0; j < part.count; j++)
                sums[band].items[j] += part.items[j];
            sums[band].settle();
        }
    }
}

// For a left operand that is decoded in registers, over one round or more. A round is
// Weights::slabs slabs, and the stages hold the right operand alone. weights.next() gives a round's
// codes and starts to load later ones; weights.decode(codes, band, slab, fragments) runs while the
// slab before is multiplied.
template <typename Element, int stage_slabs = 1, typename Ring, typename Weights, int bands,
          int width, typename Columns = AllColumns>
__device__ __forceinline__ void sum_decoded_stages(Sums<width> (&sums)[bands], Ring &ring,
                                                   Weights &weights, int rounds,
                                                   Columns columns = {}) {
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        auto codes = weights.next();
        u32 stage;
#pragma unroll
        for (int slab = 0; slab < Weights::slabs; slab++) {
            Fragment left[bands][slab_steps];
#pragma unroll
            for (int band = 0; band < bands; band++) {
                weights.decode(codes, band, slab, left[band]);
                settle(left[band]);
            }
            if (slab % stage_slabs == 0)
                stage = ring.take();
            Operand right = Operand(stage) + slab % stage_slabs * width * slab_row_bytes;
            bool is_first = round == 0 && slab == 0;
            columns.template pick<width>([&](auto used) {
                begin_products();
#pragma unroll
                for (int band = 0; band < bands; band++)
                    multiply_slab<Element>(sums[band].first(used), left[band], right, !is_first);
                end_products();
            });
            wait_for_products<1>();
            if (!is_first && slab % stage_slabs == 0)
                ring.release();
        }
    }
    wait_for_products<0>();
    ring.release();
    settle(sums);
}

} // namespace kgen::hopper
