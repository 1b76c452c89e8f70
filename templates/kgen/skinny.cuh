// The product of many rows of weights and a few tokens, as fast as the weights can be read.
//
// Both go from global memory straight to the lanes that multiply them, the weights as the matrix
// instruction's 16 lines. A block's waves take the steps of k in turn, and meet only at the end.
//
// A *slice* is what a lane holds of one line for one *unit* of k. `Operands` says what those are:
//
//   WeightSlice, TokenSlice
//   bool is_inside(unit, count)       whether those units can be loaded with no guards
//   load_weights<is_inside>(row, unit), load_tokens<is_inside>(row, unit)
//                                     of a row of the tile; zeros for a unit past the end of k
//   prefetch<count>(unit)             called by the whole block, for the whole tile
//   multiply(sums, weights, tokens)   of arrays of slices, by way of multiply_parts
#pragma once

#include "kgen/matrix.cuh"

namespace kgen::skinny {

using matrix::a_lines, matrix::a_pieces, matrix::lines;

// weight(i, part) and token(i, part) decode a part of slice i. multiply(sums, weights, token) is
// the instruction. Each part is decoded once, and few are held at a time.
template <int parts, int down, int across, typename Weight, typename Token, typename Multiply>
__device__ __forceinline__ void multiply_parts(matrix::Sums (&sums)[down][across], Weight weight,
                                               Token token, Multiply multiply) {
#pragma unroll
    for (int part = 0; part < parts; part++) {
        decltype(token(0, 0)) tokens[across];
#pragma unroll
        for (int x = 0; x < across; x++)
            tokens[x] = token(x, part);
#pragma unroll
        for (int y = 0; y < down; y++) {
            decltype(weight(0, 0)) weights[a_pieces];
#pragma unroll
            for (int p = 0; p < a_pieces; p++)
                weights[p] = weight(y * a_pieces + p, part);
#pragma unroll
            for (int x = 0; x < across; x++)
                multiply(sums[y][x], weights, tokens[x]);
        }
    }
}

// A block has `tokens` by `rows` sums, and each wave has `wave_rows` of the rows. A step is `depth`
// units. With two stages, a wave loads its next step before it multiplies the present one.
template <typename Operands, int tokens, int rows, int wave_rows, int depth, int stages>
class Tile {
    static constexpr int teams = rows / wave_rows, turns = KGEN_THREADS / wave_size / teams;
    static constexpr int down = wave_rows / a_lines, across = tokens / lines;
    static constexpr int round_units = turns * depth;

    struct Step {
        typename Operands::WeightSlice weight_slices[depth][wave_rows / lines];
        typename Operands::TokenSlice token_slices[depth][across];
    };

    Operands operands;
    u32 first_unit, end_unit, first_row, turn;
    matrix::Sums sums[down][across] = {};

    template <bool is_inside>
    __device__ __forceinline__ void load_slices(Step &step, u32 unit) const {
#pragma unroll
        for (int i = 0; i < wave_rows / lines; i++)
#pragma unroll
            for (int j = 0; j < depth; j++)
                step.weight_slices[j][i] = operands.template load_weights<is_inside>(
                    first_row + i * lines + matrix::line(), unit + j);
#pragma unroll
        for (int i = 0; i < across; i++)
#pragma unroll
            for (int j = 0; j < depth; j++)
                step.token_slices[j][i] =
                    operands.template load_tokens<is_inside>(i * lines + matrix::line(), unit + j);
    }

    __device__ __forceinline__ void load(Step &step, u32 unit) const {
        if (operands.is_inside(unit, depth))
            load_slices<true>(step, unit);
        else
            load_slices<false>(step, unit);
    }

    __device__ __forceinline__ void multiply(const Step &step) {
#pragma unroll
        for (int j = 0; j < depth; j++)
            operands.multiply(sums, step.weight_slices[j], step.token_slices[j]);
    }

    __device__ __forceinline__ void prefetch_round(u32 unit) const {
        if (unit < end_unit)
            operands.template prefetch<round_units>(unit);
    }

  public:
    // Each turn's sums. The padding spreads a wave's stores over the banks.
    using Shared = float[turns][tokens][rows + 4];

    // The block takes part `part` of `parts` of k.
    __device__ Tile(Operands operands, u32 units, u32 part, u32 parts) : operands(operands) {
        u32 share = (units + parts * depth - 1) / (parts * depth) * depth;
        u32 wave = wave_read(u32(threadIdx.x / wave_size), 0);
        first_unit = part * share;
        end_unit = min(first_unit + share, units);
        first_row = wave % teams * wave_rows;
        turn = wave / teams;
    }

    // A round is a step of each wave. This may come before wait_for_previous_kernel().
    __device__ __forceinline__ void prefetch_rounds(u32 ahead) const {
#pragma unroll 1
        for (u32 round = 0; round < ahead; round++)
            prefetch_round(first_unit + round * round_units);
    }

    // Keeps the L2 `ahead` rounds ahead of the loads. The next kernel starts as the last of those
    // are asked for, so that its own keep the memory busy while this one ends.
    __device__ __forceinline__ void accumulate(u32 ahead, u32 early) {
        Step next = {};
        for (u32 start = first_unit; start < end_unit + (stages - 1) * round_units;
             start += round_units) {
            u32 unit = start + turn * depth;
            Step held = next;
            if (unit < end_unit)
                load(next, unit);
            if (ahead)
                prefetch_round(start + ahead * round_units);
            if (start + early * round_units >= end_unit)
                let_next_kernel_start();
            if (stages == 1 ? unit < end_unit : start > first_unit && unit - round_units < end_unit)
                multiply(stages == 1 ? next : held);
        }
        let_next_kernel_start();
    }

    // Adds the waves' sums in a fixed order, with those of the cluster's other blocks if `cluster`
    // is above 1, and calls put(token, row, sum) once for each, up to `token_count`.
    template <int cluster, typename Put>
    __device__ __forceinline__ void finish(u32 token_count, Put put) const {
        Shared &own = dynamic_shared<Shared>();
#pragma unroll
        for (int i = 0; i < down * across * 4; i++) {
            int y = i / 4 / across, x = i / 4 % across;
            own[turn][x * lines + matrix::b_line(i % 4)]
               [first_row + y * a_lines + matrix::a_line(i % 4)] = sums[y][x].items[i % 4];
        }
        __syncthreads();
        auto sum_of_turns = [&](u32 i) {
            float sum = 0;
#pragma unroll
            for (int t = 0; t < turns; t++)
                sum += own[t][i / rows][i % rows];
            return sum;
        };
        u32 count = min(token_count, u32(tokens)) * rows;
#if KGEN_SKINNY_CLUSTER
        if constexpr (cluster > 1) {
            for (u32 i = threadIdx.x; i < count; i += KGEN_THREADS)
                own[0][i / rows][i % rows] = sum_of_turns(i);
            cluster_arrive();
            cluster_wait();
            for (u32 i = threadIdx.x + blockIdx.x % cluster * KGEN_THREADS; i < count;
                 i += cluster * KGEN_THREADS) {
                float sum = 0;
#pragma unroll
                for (int rank = 0; rank < cluster; rank++)
                    sum += cluster_shared<Shared>(rank)[0][i / rows][i % rows];
                put(i / rows, i % rows, sum);
            }
            cluster_arrive();
            cluster_wait();
            return;
        }
#endif
        for (u32 i = threadIdx.x; i < count; i += KGEN_THREADS)
            put(i / rows, i % rows, sum_of_turns(i));
    }
};

} // namespace kgen::skinny
