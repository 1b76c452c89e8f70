// Decodes both operands to f32, transposed, and multiplies them without the matrix units.
#include "plain.cuh"

using namespace gemm;

// A thread makes a square of c, which spares it most loads.
constexpr int side = 8;
using Strip = Vector<float, side>;

__device__ inline i64 strips_of(i64 rows) {
    return (rows + side - 1) / side;
}

template <typename Operand>
__device__ inline void decode_all(Operand x, float *values) {
    i64 width = strips_of(x.rows) * side;
    for_each_in_grid(width * x.blocks(), [&](i64 i) {
        i64 col = i % width;
        x.for_each_value(min(col, x.rows - 1), i / width,
                         [&](i64 t, float value) { values[t * width + col] = value; });
    });
}

KGEN_KERNEL gemm_decode(u8 *a, u8 *b, u8 *a_scale, u8 *b_scale, float *a_values, float *b_values,
                        int m, int n, int k) {
    decode_all(PlainA{a, a_scale, m, k}, a_values);
    decode_all(PlainB{b, b_scale, n, k}, b_values);
}

// Short runs of k are added in f32, which some cards do 64 times as fast, and the runs in f64.
__device__ __forceinline__ void add_products(double (&sums)[side * side], const Strip *a,
                                             i64 a_stride, const Strip *b, i64 b_stride, i64 k) {
    constexpr int run_length = 32;
    for (i64 start = 0; start < k; start += run_length) {
        float run[side * side] = {};
        for (i64 t = start; t < min(start + run_length, k); t++) {
            Strip x = a[t * a_stride], y = b[t * b_stride];
#pragma unroll
            for (int i = 0; i < side * side; i++)
                run[i] += x.items[i / side] * y.items[i % side];
        }
#pragma unroll
        for (int i = 0; i < side * side; i++)
            sums[i] += run[i];
    }
}

KGEN_KERNEL gemm_multiply(const Strip *a_values, const Strip *b_values, const float *a_factor,
                          const float *b_factor, const float *bias, DTYPE_T *c, int m, int n,
                          int k) {
    double factor = has_factors ? double(*a_factor) * *b_factor : 1;
    // Neighbouring threads go down a band of squares, then across, to share what they load.
    i64 down = strips_of(m), across = strips_of(n), band = min(down, i64(8));
    for_each_in_grid((down + band - 1) / band * band * across, [&](i64 square) {
        i64 y = square / band / across * band + square % band, x = square / band % across;
        if (y >= down)
            return;
        double sums[side * side] = {};
        add_products(sums, a_values + y, down, b_values + x, across, k);
#pragma unroll
        for (int i = 0; i < side * side; i++) {
            i64 row = y * side + i / side, col = x * side + i % side;
            if (row < m && col < n)
                c[row * n + col] =
                    from_float<DTYPE_T>(float(sums[i] * factor + (BIAS ? bias[col] : 0)));
        }
    });
}
