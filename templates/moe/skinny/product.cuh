// A block's product of tile_n rows of weights and a few rows of activations, for gemv and skinny.
// Weights go straight to registers, and many resident waves keep the memory busy.
#pragma once

#include "kgen/skinny/tile.cuh"
#include "line.cuh"
#include "tokens.cuh"

namespace moe::few {

// A wave has 16 rows of weights and tile_m of activations, and loads `depth` units at a time.
template <int tile_m, int tile_n, int depth, bool is_staged, u32 k>
class Product {
    static constexpr int token_rows = tile_m < matrix::lines ? matrix::lines : tile_m;
    static constexpr int across = token_rows / matrix::lines;
    static constexpr u32 units = (k + unit_codes - 1) / unit_codes;

    using Tile = skinny::Tile<token_rows, tile_n, matrix::a_lines, depth>;
    using Tokens = Either<is_staged, StagedTokens<across, k>, CachedTokens<across, k>>;

    template <bool has_zero_points>
    struct Operands {
        using WeightSlice = few::WeightSlice;

        // Only its place: it is read when it is needed.
        struct TokenSlice {
            u32 first_unit;
            int step;
        };

        const Product &product;
        Tokens tokens;

        template <typename Sums>
        __device__ __forceinline__ void multiply(Sums &sums, const WeightSlice *weights,
                                                 const TokenSlice *token) const {
            u32 unit = token->first_unit + token->step;
            if (token->step > int(units - 1) % depth && unit >= units)
                return;
            auto weight_part = [&](int i, int part) {
                return weights[i].part(part, [&](auto scale, [[maybe_unused]] int block) {
                    if constexpr (has_zero_points)
                        return Dequantizer(scale,
                                           product.lines[i].zero_point(product.all, unit, block));
                    else
                        return PlainDequantizer(scale);
                });
            };
            skinny::multiply_parts<parts>(
                sums, weight_part, [&](int x, int part) { return tokens.part(x, unit, part); },
                [](matrix::Sums &sum, const auto &weight, const Part &activations) {
                    matrix::multiply<Operand>(sum, weight, activations);
                });
        }
    };

    Weights all;
    Tile tile;
    Line<k> lines[matrix::a_pieces];

    template <typename Step>
    __device__ __forceinline__ void load(Step &step, u32 unit) const {
#pragma unroll
        for (int i = 0; i < matrix::a_pieces * depth; i++)
            lines[i / depth].template load<depth>(step.weight_slices[i % depth][i / depth], unit,
                                                  i % depth);
#pragma unroll
        for (int i = 0; i < depth; i++)
            step.token_slices[i][0] = {unit, i};
    }

    template <bool has_zero_points, typename MakeTokens>
    __device__ __forceinline__ void sum(MakeTokens make_tokens) {
        typename Tile::template Step<Operands<has_zero_points>> step;
        u32 unit = tile.turn * depth;
        if (unit < tile.end_unit)
            load(step, unit);
#pragma unroll
        for (int i = 0; i < (has_zero_points ? matrix::a_pieces : 0); i++)
            prefetch(lines[i].zero_points(all));
        Operands<has_zero_points> operands = {*this, make_tokens()};
#pragma unroll 1
        while (unit < tile.end_unit) {
            unit += Tile::round_units;
            bool is_last = units <= Tile::round_units || unit >= units;
            if (is_last)
                let_next_kernel_start();
            tile.multiply(operands, step);
            if (is_last)
                break;
            load(step, unit);
        }
    }

  public:
    // line_at(r) makes the Line of the tile's row r. Waves with no row below `rows` do nothing.
    template <typename LineAt>
    __device__ __forceinline__ Product(const Weights &all, u32 rows, LineAt line_at)
        : all(all), tile(units, 0, 1, 1) {
#pragma unroll
        for (int i = 0; i < matrix::a_pieces; i++)
            lines[i] = line_at(min(first_row() + i * matrix::lines + matrix::line(), rows - 1));
        if (first_row() >= rows)
            tile.end_unit = 0;
    }

    // Of the wave's rows of weights.
    __device__ u32 first_row() const {
        return tile.first_row;
    }

    // Starts to load the weights, calls before_tokens(), and only then reads the `count` rows of
    // activations at row_at(i). The wave's token t is row first_token + t.
    template <typename BeforeTokens, typename RowAt>
    __device__ __forceinline__ void multiply(BeforeTokens before_tokens, u32 count, RowAt row_at,
                                             u32 first_token = 0) {
        auto make_tokens = [&] {
            before_tokens();
            auto *shared = reinterpret_cast<Part *>(&dynamic_shared<typename Tile::Shared>() + 1);
            return Tokens(shared, count, row_at, [&](int x) {
                u32 own = min(x * matrix::lines + matrix::line(), tile_m - 1);
                return min(first_token + own, count - 1);
            });
        };
        if constexpr (is_integer) {
            if (all.zero_points)
                return sum<true>(make_tokens);
        }
        sum<false>(make_tokens);
    }

    // Calls put(token, row, sums) once for each four rows of weights, up to `token_count`.
    template <typename Put>
    __device__ __forceinline__ void finish(u32 token_count, Put put) const {
        float gain = is_integer && !all.zero_points ? PlainDequantizer::gain : 1;
        tile.template finish<1>(token_count, [&](u32 token, u32 row, const Packed<float, 4> &sums) {
            put(token, row, floats_from<4>([&](int i) { return sums[i] * gain; }));
        });
    }
};

} // namespace moe::few
