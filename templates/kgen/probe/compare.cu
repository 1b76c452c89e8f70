#include "kgen/testing.cuh"

using namespace kgen;

template <typename T>
__device__ double widen(T x) {
    if constexpr (is_same<T, f16> || is_same<T, bf16>)
        return to_float(x);
    else
        return double(x);
}

template <typename T>
__device__ bool same_bits(T a, T b) {
    using Bytes = Vector<u8, sizeof(T)>;
    bool same = true;
    for (int i = 0; i < int(sizeof(T)); i++)
        same &= bit_cast<Bytes>(a).items[i] == bit_cast<Bytes>(b).items[i];
    return same;
}

// A NaN matches only a NaN, and an infinity only itself.
__device__ bool is_close(double got, double expected, double relative, double absolute) {
    if (expected - expected != 0)
        return got == expected || (got != got && expected != expected);
    return fabs(got - expected) <= absolute + relative * fabs(expected);
}

KGEN_KERNEL compare(const DTYPE_T *subject, const DTYPE_T *expected, i64 count, int by_bits,
                    float relative, float absolute, Faults *faults) {
    for_each_in_grid(count, [&](i64 i) {
        bool right = by_bits ? same_bits(subject[i], expected[i])
                             : is_close(widen(subject[i]), widen(expected[i]), relative, absolute);
        expect(faults, right, "differs from the reference", i);
    });
}
