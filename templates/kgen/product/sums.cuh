// A tile's sums, in the registers of a block's waves.
#pragma once

#include "kgen/product/target.cuh"

namespace kgen::product {

// The tile has `tile_rows` lines of a and `tile_columns` of b. The waves stand `waves_down` high.
template <int tile_rows, int tile_columns, int waves_down>
struct TileSums {
    static constexpr int waves_across = KGEN_THREADS / wave_size / waves_down;

    // A wave's fragments of a and of b.
    static constexpr int down = tile_rows / waves_down / 16;
    static constexpr int across = tile_columns / waves_across / 16;
    static_assert(down * waves_down * 16 == tile_rows &&
                  across * waves_across * 16 == tile_columns);

    matrix::Sums squares[down][across][matrix::a_pieces] = {};

    __device__ static u32 wave() { return threadIdx.x / wave_size; }
    __device__ static u32 first_row() { return wave() / waves_across * down * 16; }
    __device__ static u32 first_column() { return wave() % waves_across * across * 16; }

    // A lane has sums in `rows` rows of the tile, and in each of them `runs<N>` runs of N columns.
    static constexpr int rows = down * matrix::a_pieces;
    template <int N>
    static constexpr int runs = across * 4 / N;

    __device__ static u32 row(int i) { return first_row() + i * matrix::lines + matrix::line(); }

    template <int N = matrix::run>
    __device__ static u32 column(int j) {
        constexpr int joined = N / matrix::run;
        u32 place = run_place(matrix::group());
        return first_column() + j * 4 * N + place % joined * matrix::lines + place / joined * N;
    }

    // N is matrix::run, 4 or 8. For more than matrix::run the lanes trade, so all must call this.
    template <int N = matrix::run>
    __device__ __forceinline__ Packed<float, N> run(int i, int j) const {
        constexpr int own = matrix::run, pieces = matrix::a_pieces;
        static_assert(across * 4 % N == 0);
        float sums[N];
#pragma unroll
        for (int e = 0; e < N; e++) {
            int strip = (j * N + e) / own;
            sums[e] = squares[i / pieces][strip / pieces][strip % pieces]
                          .items[i % pieces * own + e % own];
        }
        if constexpr (N >= 2 * own) {
#pragma unroll
            for (int e = 0; e < N; e++)
                if (!(e & own))
                    trade<1>(sums[e], sums[e + own]);
        }
        if constexpr (N == 4 * own) {
#pragma unroll
            for (int e = 0; e < N / 2; e++)
                trade<2>(sums[e], sums[e + N / 2]);
        }
        return floats_from<N>([&](int e) { return sums[e]; });
    }

    // Calls visit(row, column, sum) for each of the lane's sums.
    template <typename Visit>
    __device__ __forceinline__ void for_each(Visit visit) const {
#pragma unroll
        for (int i = 0; i < rows; i++)
#pragma unroll
            for (int j = 0; j < runs<matrix::run>; j++)
#pragma unroll
                for (int e = 0; e < matrix::run; e++)
                    visit(row(i), column(j) + e, run(i, j)[e]);
    }
};

} // namespace kgen::product
