// The main loop. A wave goes through a step in *rows*: in each, one fragment of a meets all its
// fragments of b for that pass. Fragments are read `ahead` rows early, so the one barrier of a step
// comes that many rows before its end, and the matrix units have work across it. From that barrier
// to the next, the loaders refill the stage that it has freed.
#pragma once

#include "kgen/product/loaders.cuh"
#include "kgen/product/sums.cuh"

namespace kgen::product {

template <int stages, typename Sums, typename Left, typename Right>
class Pipeline {
    using LeftSlab = typename Left::Slab;
    using RightSlab = typename Right::Slab;
    static constexpr int down = Sums::down, across = Sums::across, passes = LeftSlab::passes;
    static constexpr int rows = passes * down, most_ahead = 16 / LeftSlab::words;
    static constexpr int ahead = down < 2 * most_ahead ? (down + 1) / 2 : most_ahead;
    static_assert(stages >= 2 && passes == RightSlab::passes);

    // With one pass, a second set of b's fragments would have to be moved into the first every
    // step.
    static constexpr bool doubles_b = passes > 1;

    Sums &sums;
    Left &left;
    Right &right;
    Copies<stages, Left::copies + Right::copies> copies;
    typename LeftSlab::template Reader<down, false> a_reader = {Sums::first_row()};
    typename RightSlab::template Reader<across, true> b_reader = {Sums::first_column()};
    typename LeftSlab::Fragment a[ahead + 1];
    typename RightSlab::Fragment b[across], next_b[across];
    u32 step, stage = 0, free_stage = stages - 1; // `step` is being read, from `stage`

    // The parts that are put before row `position` after the barrier. With two stages, a copy has
    // only until the next barrier to arrive.
    template <typename Loader>
    static constexpr int parts_before(int position) {
        int span = Loader::copies > 0 && stages == 2 ? (rows + 1) / 2 : rows - rows / 4;
        return position < span ? (position * Loader::parts + span - 1) / span : Loader::parts;
    }

    template <int from, int to, typename Loader>
    __device__ __forceinline__ void refill(Loader &loader) {
        constexpr int first = parts_before<Loader>(from), end = parts_before<Loader>(to);
        u32 later = step + stages - 1;
#pragma unroll
        for (int part = first; part < end; part++)
            loader.put(part, later, loader.slab(free_stage, later), copies);
    }

    __device__ __forceinline__ auto read_a(int row) {
        return a_reader.read(left.slab(stage, step), row % down, row / down);
    }

    __device__ __forceinline__ auto read_b(int j, int pass) {
        return b_reader.read(right.slab(stage, step), j, pass);
    }

    template <int row>
    __device__ __forceinline__ void run_row() {
        constexpr int i = row % down, next_pass = (row / down + 1) % passes;
        constexpr int position = (row + ahead) % rows, late = i + ahead - down;
        if constexpr (position == 0) {
            copies.end_stage();
            copies.template meet<stages - 2>();
            free_stage = stage;
            stage = stage + 1 == stages ? 0 : stage + 1;
            step++;
        }
        a[ahead] = read_a(position);
        if constexpr (doubles_b && late >= 0) {
#pragma unroll
            for (int j = late * across / ahead; j < (late + 1) * across / ahead; j++)
                next_b[j] = read_b(j, next_pass);
        }
        refill<position, position + 1>(left);
        refill<position, position + 1>(right);
#pragma unroll
        for (int j = 0; j < across; j++) {
            LeftSlab::template multiply<RightSlab>(sums.squares[i][j], a[0], b[j]);
            if constexpr (i == down - 1) {
                b[j] = doubles_b ? next_b[j] : read_b(j, next_pass);
                b[j].settle();
            }
        }
#pragma unroll
        for (int early = 0; early < ahead; early++)
            a[early] = a[early + 1];
        a[0].settle();
        interleave<across>();
    }

  public:
    __device__ __forceinline__ Pipeline(Sums &sums, Left &left, Right &right, u32 first)
        : sums(sums), left(left), right(right), step(first) {
        left.begin(first);
        right.begin(first);
#pragma unroll
        for (int early = 0; early < stages - 1; early++) {
            put_step(left, early, first + early, copies);
            put_step(right, early, first + early, copies);
            copies.end_stage();
        }
        copies.template meet<stages - 2>();
        refill<0, ahead>(left);
        refill<0, ahead>(right);
#pragma unroll
        for (int row = 0; row < ahead; row++)
            a[row] = read_a(row);
#pragma unroll
        for (int j = 0; j < across; j++) {
            b[j] = read_b(j, 0);
            b[j].settle();
        }
        a[0].settle();
    }

    template <int row = 0>
    __device__ __forceinline__ void run_step() {
        run_row<row>();
        if constexpr (row + 1 < rows)
            run_step<row + 1>();
    }

    __device__ __forceinline__ void finish() {
        copies.end_stage();
        copies.template meet<0>();
    }
};

// Adds the products of the steps from `first` up to `end`, but at least one, to `sums`, and calls
// after_step(step) after each. Every thread of the block must call it. It ends with a barrier,
// after which the slabs are free.
template <int stages, typename Sums, typename Left, typename Right, typename AfterStep>
__device__ __forceinline__ void sum_products(Sums &sums, Left &left, Right &right, u32 first,
                                             u32 end, AfterStep after_step) {
    Pipeline<stages, Sums, Left, Right> pipeline(sums, left, right, first);
    u32 step = first;
#pragma unroll 1
    do {
        pipeline.run_step();
        after_step(step);
    } while (++step < end);
    pipeline.finish();
}

template <int stages, typename Sums, typename Left, typename Right>
__device__ __forceinline__ void sum_products(Sums &sums, Left &left, Right &right, u32 first,
                                             u32 end) {
    sum_products<stages>(sums, left, right, first, end, [](u32) {});
}

} // namespace kgen::product
