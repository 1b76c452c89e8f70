#include "is_float.cuh"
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
template <typename T>
__device__ bool is_close(T got, T expected, double relative, double absolute) {
    double x = widen(got), y = widen(expected), tolerance = absolute + relative * fabs(y);
    if constexpr (is_float<T>) {
        if (y - y != 0)
            return x == y || (x != x && y != y);
        return x - x == 0 && fabs(x - y) <= tolerance;
    } else { // a double cannot tell large neighbours apart
        u64 low = u64(got < expected ? got : expected), high = u64(got < expected ? expected : got);
        return double(high - low) <= tolerance;
    }
}

// If any value differs from this one by enough to fail, the result does.
template <typename T>
__device__ T farthest_from(T x) {
    if constexpr (is_float<T>) {
        return from_float<T>(widen(x) != widen(x) ? 0 : bit_cast<float>(0x7fc00000));
    } else {
        constexpr bool is_signed = T(-1) < 0;
        constexpr T highest = T(~0ull >> (64 - 8 * sizeof(T) + is_signed)), lowest = T(~highest);
        return x > T(lowest / 2 + highest / 2) ? lowest : highest;
    }
}

// With no faults to report to, it makes every element wrong, ready for a variant to put right.
KGEN_KERNEL compare(DTYPE_T *subject, const DTYPE_T *expected, i64 count, int by_bits,
                    float relative, float absolute, Faults *faults) {
    for_each_in_grid(count, [&](i64 i) {
        bool right = by_bits ? same_bits(subject[i], expected[i])
                             : is_close(subject[i], expected[i], relative, absolute);
        if (faults)
            expect(faults, right, "differs from the reference", i);
        else if (right)
            subject[i] = farthest_from(expected[i]);
    });
}
