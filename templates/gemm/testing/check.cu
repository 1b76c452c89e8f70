// Judges every element of c. The exact data sets allow no error. Elsewhere an element may be off by
// one rounding and a share of its size: the larger of the sum and what its partial sums may reach.
#include "plain.cuh"

using namespace gemm;

__device__ inline bool is_exact(int data) {
    return data == DATA_EXACT || data == DATA_EXTREME;
}

// Matrix units truncate as they add, so the share grows with k. With 8-bit operands some keep only
// 14 bits, and must move their sums to f32 as they go.
__device__ inline double allowed_share(int k) {
    return (element_bits == 8 ? 0x1p-9 : 0x1p-19) + 0x1p-26 * k;
}

// AMD's emulator drops an absolute value that is folded into another instruction of f64.
__device__ inline double magnitude(double x) {
    return x < 0 ? -x : x;
}

// The product of two rows' 4-norms bounds the root of the sum of their squared products.
template <typename Operand>
__device__ inline void measure_rows(Operand x, double *norms) {
    __shared__ double sums[KGEN_THREADS];
    for (i64 row = blockIdx.x; row < x.rows; row += gridDim.x) {
        double sum = 0;
        for (i64 block = threadIdx.x; block < x.blocks(); block += KGEN_THREADS)
            x.for_each_value(row, block, [&](i64, double v) { sum += v * v * (v * v); });
        sums[threadIdx.x % KGEN_THREADS] = sum;
        __syncthreads();
        if (threadIdx.x == 0) {
            for (int i = 1; i < KGEN_THREADS; i++)
                sum += sums[i];
            norms[row] = sqrt(sqrt(sum));
        }
        __syncthreads();
    }
}

KGEN_KERNEL gemm_measure(u8 *a, u8 *b, u8 *a_scale, u8 *b_scale, double *norms, int m, int n, int k,
                         int data) {
    if (is_exact(data))
        return;
    measure_rows(PlainA{a, a_scale, m, k}, norms);
    measure_rows(PlainB{b, b_scale, n, k}, norms + m);
}

// `spread` is finite unless a NaN or an infinity feeds the element.
__device__ inline bool is_close(double got, double wanted, double bias, double spread, int k) {
    constexpr bool is_f16 = is_same<DTYPE_T, f16>;
    constexpr double step = is_f16 ? 0x1p-10 : is_same<DTYPE_T, bf16> ? 0x1p-7 : 0x1p-22;
    constexpr double least = is_f16 ? 0x1p-24 : 0x1p-126, overflow = is_f16 ? 0x1p16 : 0x1p128;
    auto bounded = [&](double x) {
        return x > overflow ? overflow : x < -overflow ? -overflow : x;
    };
    got = bounded(got);
    wanted = bounded(wanted);
    double size = spread + magnitude(wanted - bias);
    return spread < infinity() &&
           magnitude(got - wanted) <= allowed_share(k) * size + step * magnitude(wanted) + least;
}

KGEN_KERNEL gemm_check(const DTYPE_T *c, const DTYPE_T *expected, const double *norms,
                       const float *a_factor, const float *b_factor, const float *bias, int m,
                       int n, int k, int data, Faults *faults) {
    double factor = has_factors ? magnitude(double(*a_factor) * *b_factor) : 1;
    for_each_in_grid(i64(m) * n, [&](i64 i) {
        float got = to_float(c[i]), wanted = to_float(expected[i]);
        if (got == wanted || (got != got && wanted != wanted))
            return;
        if (!expect(faults, !is_exact(data), "c differs from the exact result", i))
            return;
        i64 row = i / n, col = i % n;
        double spread = norms[row] * norms[m + col] * factor;
        expect(faults, is_close(got, wanted, BIAS ? bias[col] : 0, spread, k),
               "c is too far from the reference", i);
    });
}
