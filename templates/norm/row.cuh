// Normalises a row, and hands each run of y to put(span, run). Teams past the last row work on the
// last one, since their waves need them, and `put` must not store what they give it.
#pragma once

#include "tile.cuh"

struct Problem {
    const DTYPE_T *x, *gamma, *beta;
    float *mean, *rstd;
    u32 rows, cols;
    float eps;

    __device__ const DTYPE_T *line() const { return x + u64(min(team_row(), rows - 1)) * cols; }
};

template <bool aligned>
__device__ __forceinline__ Run run_of_y(Span<aligned> span, Run x, Statistics row, Run gamma,
                                        Run beta) {
    return rounded<DTYPE_T>(floats_from<run_length>([&](int i) {
        float y = normalized(x[i], row, gamma[i], beta[i]);
        return aligned || span.has(i) ? y : 0.0f;
    }));
}

// The variance is summed around the mean, so a row far from zero loses nothing.
template <typename Sum, typename Squares>
__device__ __forceinline__ Statistics measure(const Problem &p, Sum sum, Squares squares) {
    float share = quick_divide(1, float(p.cols));
    float mean = is_layer ? team_sum<0>(sum()) / float(p.cols) : 0.0f;
    Statistics row = {mean, rsqrtf(fmaf(team_sum<1>(squares(mean)), share, p.eps))};
    if (team_member() == 0 && team_row() < p.rows) {
        p.rstd[team_row()] = row.rstd;
        if (is_layer)
            p.mean[team_row()] = row.mean;
    }
    return row;
}

template <typename Start, typename Put>
__device__ __forceinline__ void normalize_held(const Problem &p, Start start, Put put) {
    const DTYPE_T *line = p.line();
    start();
    auto x = Tile<true, NORM_LOADS, NORM_LOADS_INSIDE>::load<true>(line, 0, p.cols);
    Run gamma[x.count], beta[x.count] = {};
    auto load_weights = [&](int run) {
        gamma[run] = x.span(run).load(p.gamma);
        if (is_layer)
            beta[run] = x.span(run).load(p.beta);
    };
#pragma unroll
    for (int run = 0; run < NORM_AHEAD && run < x.count; run++)
        load_weights(run);
    Statistics row = measure(
        p, [&] { return x.sum(); }, [&](float mean) { return x.squares(mean); });
#pragma unroll
    for (int run = 0; run < x.count; run++) {
        if (run + NORM_AHEAD < x.count)
            load_weights(run + NORM_AHEAD);
        put(x.span(run), run_of_y(x.span(run), x.again(run, 0), row, gamma[run], beta[run]));
    }
}

// Reads the row for each sum and once more for y. After the first time, a cache has most of it.
template <typename Piece, typename Start, typename Put>
__device__ __forceinline__ void normalize_looping(const Problem &p, Start start, Put put) {
    start();
    auto total = [&](auto of_piece) {
        double sum = 0;
#pragma unroll 1
        for (u32 col = 0; col < p.cols; col += Piece::width)
            sum += of_piece(Piece::load(p.line(), col, p.cols));
        return float(sum);
    };
    Statistics row = measure(
        p, [&] { return total([](const Piece &x) { return x.sum(); }); },
        [&](float mean) { return total([=](const Piece &x) { return x.squares(mean); }); });
#pragma unroll 1
    for (u32 col = 0; col < p.cols; col += Piece::width) {
        Piece x = Piece::load(p.line(), col, p.cols);
#pragma unroll
        for (int run = 0; run < x.count; run++) {
            auto span = x.span(run);
            put(span, run_of_y(span, x.runs[run], row, span.load(p.gamma),
                               is_layer ? span.load(p.beta) : Run{}));
        }
    }
}

// The L2 is coherent, so it can be filled while the previous kernel still runs.
__device__ inline void prefetch_row(const Problem &p) {
    constexpr u32 step = 128 / sizeof(DTYPE_T);
#pragma unroll
    for (u32 first = 0; first < Tile<true, NORM_LOADS>::width; first += team_size * step) {
        u32 col = first + team_member() * step;
        if (col >= p.cols)
            return;
        prefetch(p.line() + col);
        if (team_row() == 0) {
            prefetch(p.gamma + col);
            if (is_layer)
                prefetch(p.beta + col);
        }
    }
}

// Chooses its path before it waits for the previous kernel, and calls `prepare` after that.
template <typename Prepare, typename Put>
__device__ __forceinline__ void normalize(const Problem &p, bool output_is_aligned, Prepare prepare,
                                          Put put) {
    if (NORM_PREFETCH)
        prefetch_row(p);
    auto start = [&] {
        wait_for_previous_kernel();
        let_next_kernel_start();
        prepare();
    };
    if (p.cols % run_length != 0 || (u64(p.x) | u64(p.gamma) | u64(p.beta)) % sizeof(Chunk) != 0 ||
        !output_is_aligned)
        normalize_looping<Tile<false, 1>>(p, start, put);
    else if constexpr (NORM_ROW_FITS)
        normalize_held(p, start, put);
    else
        normalize_looping<Tile<true, NORM_LOADS>>(p, start, put);
}
