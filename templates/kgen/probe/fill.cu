#include "is_float.cuh"
#include "kgen/testing.cuh"

using namespace kgen;

enum { normal, uniform, bits }; // as kg_fill

template <typename T>
__device__ T draw(int mode, u64 seed, i64 i, float a, float b) {
    if (mode == bits)
        return bit_cast<Vector<T, 8 / sizeof(T)>>(random_bits(seed, i)).items[0];
    float x =
        mode == normal ? a + b * random_normal(seed, i) : a + (b - a) * random_uniform(seed, i);
    if constexpr (is_float<T>)
        return from_float<T>(x);
    else // rounding may have reached b, which an index must not
        return T(mode == normal ? i64(rintf(x)) : min(i64(floorf(x)), i64(ceilf(b)) - 1));
}

KGEN_KERNEL fill(DTYPE_T *subject, i64 count, int mode, u64 seed, float a, float b) {
    for_each_in_grid(count, [&](i64 i) { subject[i] = draw<DTYPE_T>(mode, seed, i, a, b); });
}
