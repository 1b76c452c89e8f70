// The data sets of the manifest.
#include "kgen/testing.cuh"

using namespace kgen;

__device__ inline float sample(int data, u64 seed, i64 row, i64 col, i64 cols) {
    float noise = random_normal(seed, row * cols + col);
    u64 draw = random_bits(seed + 1, row);
    bool is_marked = col == i64((draw >> 8) % cols);
    if (data == DATA_RANDN)
        return noise;
    if (data == DATA_FAR)
        return 300 + noise;
    if (data == DATA_SCALED)
        return noise * exp2f(float(int(draw % 33) - 20));
    if (data == DATA_OUTLIER)
        return is_marked ? 30000 : noise;
    switch (row % 5) {
    case 0:
        return is_marked ? infinity() : noise;
    case 1:
        return 0;
    case 2:
        return is_marked ? bit_cast<float>(0x7fc00000) : noise;
    case 3:
        return 0.7f;
    default:
        return noise;
    }
}

KGEN_KERNEL norm_generate(DTYPE_T *x, DTYPE_T *gamma, DTYPE_T *beta, float *scale, u64 *rng,
                          i64 rows, i64 cols, int data, i64 seed) {
    for_each_in_grid(2, [&](i64 i) {
        if (scale && i == 0)
            *scale = 20 + 100 * random_uniform(seed + 4, data);
        if (rng)
            rng[i] = random_bits(seed + 5, i);
    });
    for_each_in_grid(cols, [&](i64 col) {
        gamma[col] = from_float<DTYPE_T>(1 + random_normal(seed + 2, col));
        if (beta)
            beta[col] = from_float<DTYPE_T>(random_normal(seed + 3, col));
    });
    for_each_in_grid(rows * cols, [&](i64 i) {
        x[i] = from_float<DTYPE_T>(sample(data, seed, i / cols, i % cols, cols));
    });
}
