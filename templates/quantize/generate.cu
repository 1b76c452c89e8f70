// Test data. kernel.yaml says why each kind is hard.
#include "kgen/testing.cuh"

using namespace kgen;

using T = DTYPE_T;

constexpr int least_power = is_same<T, f16> ? -24 : -133, top_power = is_same<T, f16> ? 15 : 127;

// The elements of a patch share their blocks in both results.
__device__ T draw(int data, u64 seed, i64 i, i64 patch) {
    u64 bits = random_bits(seed, i), patch_bits = random_bits(seed + 1, patch);
    float normal = random_normal(seed, i), sign = bits >> 63 ? -1.0f : 1.0f;
    switch (data) {
    case DATA_TIES:
        return from_float<T>(sign * float(bits % 32) / float(1 << (bits >> 8) % 8));
    case DATA_RANGES: {
        int power = least_power + int(patch_bits % (top_power - least_power + 1));
        float root = bit_cast<float>((power / 2 + 127) << 23);
        return from_float<T>(sign * random_uniform(seed, i) * root * root * (1 + power % 2));
    }
    case DATA_SPECIAL:
        if (patch_bits % 4 == 0)
            return from_float<T>(sign * 0.0f);
        if (bits % 128 == 0)
            return from_float<T>(patch_bits % 4 == 1 ? sign * infinity() : infinity() * 0);
        return from_float<T>(normal);
    case DATA_TINY:
        return from_float<T>(normal * (is_same<T, f16> ? 0x1p-20f : 0x1p-126f));
    case DATA_ANY_BITS:
        return bit_cast<Vector<T, 8 / sizeof(T)>>(bits).items[0];
    default:
        return from_float<T>(normal);
    }
}

KGEN_KERNEL quantize_generate(T *x, float *scale, u64 *rng, int rows, int cols, int data,
                              u64 seed) {
    for_each_in_grid(i64(rows) * cols, [&](i64 i) {
        x[i] = draw(data, seed, i, i / cols / 32 * cols + i % cols / 32);
    });
    if (scale)
        *scale = data == DATA_TIES ? 16 : 150.7f;
    if (rng)
        for_each_in_grid(2, [&](i64 i) { rng[i] = random_bits(seed + 2, i); });
}
