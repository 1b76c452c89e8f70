// Judges y. A path may round the weights, h and both products' results, and y and the expected y
// are rounded too. Those errors are independent, so a row as a whole is held closer than an
// element.
#include "kgen/testing.cuh"

using namespace kgen;

// The most that one rounding changes a number by. f32 may be rounded to TF32.
constexpr float rounding = is_same<DTYPE_T, bf16> ? 0x1p-8f : 0x1p-11f;
constexpr float least = is_same<DTYPE_T, f16> ? 0x1p-22f : 0x1p-60f;

// Of term(i) for each i below count, given to every thread.
template <typename Term>
__device__ inline float root_mean_square(int count, Term term) {
    __shared__ double sums[KGEN_THREADS];
    double sum = 0;
    for (int i = threadIdx.x; i < count; i += KGEN_THREADS) {
        double value = term(i);
        sum += value * value < double(infinity()) ? value * value : 0;
    }
    __syncthreads();
    sums[threadIdx.x] = sum;
    __syncthreads();
    sum = 0;
    for (double part : sums)
        sum += part;
    return float(sqrt(sum / count));
}

KGEN_KERNEL moe_check(const DTYPE_T *y, const DTYPE_T *expected, int tokens, int hidden, int inter,
                      float alpha, int data, Faults *faults) {
    // A row can be small by cancelling, and its errors are then those of an ordinary one.
    constexpr int samples = 509;
    float ordinary = root_mean_square(
        samples, [&](int i) { return to_float(expected[i64(tokens) * hidden * i / samples]); });
    // With a negative alpha, a large gate magnifies its own error.
    float unit = rounding * (1 + 4 * fmaxf(-alpha, 0));
    // Over few terms, errors do not even out, and those of terms that cancel stand out.
    bool is_sparse = data == DATA_SPARSE;
    float slack = 1 + (is_sparse ? 12.0f : 56.0f) / float(min(hidden, inter));

    for (i64 token = blockIdx.x; token < tokens; token += gridDim.x) {
        auto wanted = [&](int i) { return to_float(expected[token * hidden + i]); };
        auto error = [&](int i) { return to_float(y[token * hidden + i]) - wanted(i); };
        float size = fmaxf(root_mean_square(hidden, wanted), ordinary);
        for (int i = threadIdx.x; i < hidden; i += KGEN_THREADS) {
            float got = to_float(y[token * hidden + i]), magnitude = fabsf(wanted(i));
            float allowed = unit * (is_sparse ? 10 * magnitude : 12 * slack * size + 3 * magnitude);
            bool is_right = magnitude < infinity() ? fabsf(error(i)) <= allowed + least
                                                   : !(fabsf(got) < infinity());
            expect(faults, is_right, "an element of y is too far from the reference",
                   token * hidden + i);
        }
        float allowed = unit * 2.6f * slack * size;
        bool is_close = root_mean_square(hidden, error) <= allowed + least;
        if (threadIdx.x == 0)
            expect(faults, is_close, "a row of y is too far from the reference", token * hidden);
    }
}
