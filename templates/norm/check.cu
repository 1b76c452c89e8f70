// A variant may sum in any order, so its statistics need only be close to those of f64. Given
// them, y has one right value. The quantised formats are then checked against that y.
#include "formula.cuh"
#include "kgen/testing.cuh"

// Twice what the longest chain of f32 additions in any variant can lose.
constexpr double tolerance = 0x1p-17;

template <typename Term>
__device__ inline double row_mean(i64 cols, Term term) {
    __shared__ double sums[KGEN_THREADS];
    double sum = 0;
    for (i64 col = threadIdx.x; col < cols; col += KGEN_THREADS)
        sum += term(col);
    __syncthreads();
    sums[threadIdx.x] = sum;
    __syncthreads();
    sum = 0;
    for (double part : sums)
        sum += part;
    return sum / double(cols);
}

// AMD's emulator drops an absolute value that is folded into a conversion to f64.
__device__ inline double magnitude(float x) {
    return bit_cast<float>(opaque(bit_cast<u32>(x) & 0x7fffffff));
}

__device__ inline bool have_same_bits(float a, float b) {
    return bit_cast<u32>(a) == bit_cast<u32>(b) || (a != a && b != b);
}

__device__ inline void check_row(const DTYPE_T *x, const DTYPE_T *gamma, const DTYPE_T *beta,
                                 Statistics got, DTYPE_T *y, i64 row, i64 cols, float eps,
                                 Faults *faults) {
    auto at = [&](i64 col) { return double(to_float(x[col])); };
    double mean = is_layer ? row_mean(cols, at) : 0;
    double size = row_mean(cols, [&](i64 col) { return magnitude(to_float(x[col])); });
    double variance =
        row_mean(cols, [&](i64 col) { return (at(col) - got.mean) * (at(col) - got.mean); });
    double rstd = 1 / sqrt(variance + eps);
    bool is_finite = size < infinity();
    if (is_finite && threadIdx.x == 0) {
        expect(faults, fabs(got.mean - mean) <= tolerance * size, "mean is wrong in row", row);
        expect(faults, got.rstd == rstd || fabs(got.rstd / rstd - 1) <= tolerance,
               "rstd is wrong in row", row);
    }
    double nan_share = row_mean(cols, [&](i64 col) {
        DTYPE_T wanted = from_float<DTYPE_T>(normalized(to_float(x[col]), got, to_float(gamma[col]),
                                                        is_layer ? to_float(beta[col]) : 0));
        float value = to_float(wanted);
        if (FORMAT != FORMAT_NONE)
            y[col] = wanted;
        else
            expect(faults, have_same_bits(to_float(y[col]), value), "y is wrong", row * cols + col);
        return value != value;
    });
    expect(faults, is_finite || nan_share > 0, "a NaN or infinity gave no NaN in row", row);
}

KGEN_KERNEL norm_check(const DTYPE_T *x, const DTYPE_T *gamma, const DTYPE_T *beta,
                       const float *mean, const float *rstd, DTYPE_T *y, i64 rows, i64 cols,
                       float eps, Faults *faults) {
    for (i64 row = blockIdx.x; row < rows; row += gridDim.x)
        check_row(x + row * cols, gamma, beta, {is_layer ? mean[row] : 0, rstd[row]},
                  y + row * cols, row, cols, eps, faults);
}
