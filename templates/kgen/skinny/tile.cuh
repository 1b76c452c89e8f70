// A block's sums, and how its waves share the work.
#pragma once

#include "kgen/matrix.cuh"
#include "kgen/packed.cuh"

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

template <int count, typename Term>
__device__ __forceinline__ Packed<float, 4> sum_of(Term term) {
    Vector<float, 4> sum = term(0);
#pragma unroll
    for (int i = 1; i < count; i++) {
        Vector<float, 4> next = term(i);
#pragma unroll
        for (int j = 0; j < 4; j++)
            sum.items[j] += next.items[j];
    }
    return bit_cast<Packed<float, 4>>(sum);
}

// A block has `token_rows` by `weight_rows` sums. Each *team* of waves has `team_rows` of the
// weights, and its waves take turns at steps of `step_units` units. A *round* is a step of each.
template <int token_rows, int weight_rows, int team_rows, int step_units>
class Tile {
  public:
    static constexpr int tokens = token_rows, rows = weight_rows, wave_rows = team_rows;
    static constexpr int teams = rows / wave_rows, turns = KGEN_THREADS / wave_size / teams;
    static constexpr int depth = step_units, round_units = turns * depth;

  private:
    static constexpr int down = wave_rows / a_lines, across = tokens / lines;
    matrix::Sums sums[down][across] = {};

  public:
    u32 first_unit, end_unit; // of the block
    u32 wave, first_row, turn;

    // Each turn's sums. The padding spreads a wave's stores over the banks.
    using Four = Vector<float, 4>;
    using Shared = Four[turns][tokens][rows / 4 + 1];

    template <typename Operands>
    struct Step {
        typename Operands::WeightSlice weight_slices[depth][wave_rows / lines];
        typename Operands::TokenSlice token_slices[depth][across];

        // Both take the row of line 0, counted within the wave's, and a unit of the step.
        template <typename Weights, typename Tokens>
        __device__ __forceinline__ void take(Weights weights, Tokens tokens) {
#pragma unroll
            for (int i = 0; i < across * depth; i++)
                token_slices[i % depth][i / depth] = tokens(i / depth * lines, i % depth);
#pragma unroll
            for (int i = 0; i < wave_rows / lines * depth; i++)
                weight_slices[i % depth][i / depth] = weights(i / depth * lines, i % depth);
        }
    };

    // The block takes part `part` of `parts` of k. Each starts at a multiple of `stride` units.
    __device__ Tile(u32 units, u32 part, u32 parts, u32 stride) {
        u32 share = (units + parts * stride - 1) / (parts * stride) * stride;
        first_unit = part * share;
        end_unit = min(first_unit + share, units);
        wave = wave_read(u32(threadIdx.x / wave_size), 0);
        first_row = wave % teams * wave_rows;
        turn = wave / teams;
    }

    template <typename Operands>
    __device__ __forceinline__ void multiply(const Operands &operands, const Step<Operands> &step) {
#pragma unroll
        for (int i = 0; i < depth; i++)
            operands.multiply(sums, step.weight_slices[i], step.token_slices[i]);
    }

    // Adds the waves' sums in a fixed order, with those of the cluster's other blocks if `cluster`
    // is above 1. Calls put(token, row, sums) once for each four rows, up to `token_count`.
    template <int cluster, typename Put>
    __device__ __forceinline__ void finish(u32 token_count, Put put) const {
        Shared &own = dynamic_shared<Shared>();
        constexpr int across_fours = rows / 4, stride = rows + 4;
        float *first = own[turn][matrix::b_line(0)]->items + first_row + matrix::a_line(0);
#pragma unroll
        for (int i = 0; i < down * across * 4; i++) {
            int y = i / 4 / across, x = i / 4 % across;
            first[(x * lines + matrix::b_line(i % 4, 0)) * stride + y * a_lines +
                  matrix::a_line(i % 4, 0)] = sums[y][x].items[i % 4];
        }
        __syncthreads();
        auto sum_of_turns = [&](u32 i) {
            return sum_of<turns>([&](int t) { return own[t][i / across_fours][i % across_fours]; });
        };
        u32 count = min(token_count, u32(tokens)) * across_fours;
#if KGEN_SKINNY_CLUSTER
        if constexpr (cluster > 1) {
#pragma unroll 1
            for (u32 i = threadIdx.x; i < count; i += KGEN_THREADS)
                own[0][i / across_fours][i % across_fours] = bit_cast<Four>(sum_of_turns(i));
            cluster_arrive();
            cluster_wait();
#pragma unroll 1
            for (u32 i = threadIdx.x + blockIdx.x % cluster * KGEN_THREADS; i < count;
                 i += cluster * KGEN_THREADS)
                put(i / across_fours, i % across_fours * 4, sum_of<cluster>([&](int rank) {
                        return cluster_shared<Shared>(rank)[0][i / across_fours][i % across_fours];
                    }));
            cluster_arrive();
            cluster_wait();
            return;
        }
#else
        static_assert(cluster == 1, "define KGEN_SKINNY_CLUSTER as 1 before kgen/skinny.cuh");
#endif
#pragma unroll 1
        for (u32 i = threadIdx.x; i < count; i += KGEN_THREADS)
            put(i / across_fours, i % across_fours * 4, sum_of_turns(i));
    }
};

} // namespace kgen::skinny
