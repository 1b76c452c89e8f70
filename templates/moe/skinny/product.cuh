// A block's product of tile_n rows of weights and a few rows of activations, for gemv and skinny.
// Weights go straight to registers, and many resident waves keep the memory busy.
//
// The calls are start, take_tokens, multiply and finish. The next start may come before finish, and
// tokens stay until others are taken.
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

    struct Operands {
        using WeightSlice = few::WeightSlice;
        using TokenSlice = int; // only its unit within the step: it is read when it is needed

        const Product &product;
        u32 first_unit;
        bool has_zero_points;

        template <typename Sums>
        __device__ __forceinline__ void multiply(Sums &sums, const WeightSlice *weights,
                                                 const int *within) const {
            u32 unit = first_unit + *within;
            if (*within > int(units - 1) % depth && unit >= units)
                return;
            auto weight_part = [&](int i, int part) {
                if (!has_zero_points)
                    return weights[i].part(part,
                                           [](auto scale, int) { return PlainDequantizer(scale); });
                return weights[i].part(part, [&](auto scale, int block) {
                    return Dequantizer(scale,
                                       product.lines[i].zero_point(product.all, unit, block));
                });
            };
            skinny::multiply_parts<parts>(
                sums, weight_part,
                [&](int x, int part) { return product.tokens.part(x, unit, part); },
                [](matrix::Sums &sum, const auto &weight, const Part &activations) {
                    matrix::multiply<Operand>(sum, weight, activations);
                });
        }
    };

    Weights all;
    Tile tile = Tile(units, 0, 1, 1);
    typename Tile::template Step<Operands> step;
    Line<k> lines[matrix::a_pieces] = {};
    Tokens tokens = {};
    bool has_work = false;

    __device__ bool has_zero_points() const { return is_integer && all.zero_points; }

    __device__ __forceinline__ void load(u32 unit) {
#pragma unroll
        for (int i = 0; i < matrix::a_pieces * depth; i++)
            lines[i / depth].template load<depth>(step.weight_slices[i % depth][i / depth], unit,
                                                  i % depth);
    }

    __device__ __forceinline__ void multiply(bool with_zero_points) {
#pragma unroll 1
        for (u32 unit = tile.turn * depth;;) {
            tile.multiply(Operands{*this, unit, with_zero_points}, step);
            unit += Tile::round_units;
            if (units <= Tile::round_units || unit >= units)
                return;
            load(unit);
        }
    }

  public:
    __device__ __forceinline__ explicit Product(const Weights &all) : all(all), step() {
#pragma unroll
        for (int i = 0; i < depth; i++)
            step.token_slices[i][0] = i;
    }

    // Of the wave's rows of weights.
    __device__ u32 first_row() const {
        return tile.first_row;
    }

    // Starts the first loads. line_at(r) makes the Line of the tile's row r, which is below `rows`.
    template <typename LineAt>
    __device__ __forceinline__ void start(u32 rows, LineAt line_at) {
#pragma unroll
        for (int i = 0; i < matrix::a_pieces; i++)
            lines[i] = line_at(min(first_row() + i * matrix::lines + matrix::line(), rows - 1));
        has_work = first_row() < rows && tile.turn * depth < units;
        if (has_work)
            load(tile.turn * depth);
        if (has_zero_points()) {
#pragma unroll
            for (const Line<k> &line : lines)
                prefetch(line.zero_points(all));
        }
    }

    // The `count` rows at row_at(i). The wave's token t is row first_token + t.
    template <typename RowAt>
    __device__ __forceinline__ void take_tokens(u32 count, RowAt row_at, u32 first_token = 0) {
        auto *shared = reinterpret_cast<Part *>(&dynamic_shared<typename Tile::Shared>() + 1);
        tokens.take(shared, count, row_at, [&](int x) {
            u32 own = min(x * matrix::lines + matrix::line(), tile_m - 1);
            return min(first_token + own, count - 1);
        });
    }

    // Each decoding gets a loop of its own.
    __device__ __forceinline__ void multiply() {
        if (has_work && has_zero_points())
            multiply(true);
        else if (has_work)
            multiply(false);
    }

    // Calls put(token, row, sums) once for each four rows of weights, up to `token_count`. The
    // block must meet before it calls this again.
    template <typename Put>
    __device__ __forceinline__ void finish(u32 token_count, Put put) {
        float gain = has_zero_points() ? 1 : PlainDequantizer::gain;
        tile.template finish<1>(token_count, [&](u32 token, u32 row, const Packed<float, 4> &sums) {
            put(token, row, floats_from<4>([&](int i) { return sums[i] * gain; }));
        });
        tile = Tile(units, 0, 1, 1);
    }
};

} // namespace moe::few
