// A block has a zero point and a scale, and its threads' words hold every byte. For each code, y
// gets its difference from the zero point, and then that times the scale.
#include "kgen/integers.cuh"
#include "kgen/random.cuh"

using namespace kgen;

template <typename T, int bits, bool is_plain>
__device__ __forceinline__ void write_codes(float *&y) {
    constexpr int count = 32 / bits, largest = (1 << bits) - 1;
    u32 word = 0, zero_point = blockIdx.x & largest;
    for (u32 i = 0; i < 4; i++)
        word |= (threadIdx.x + 64 * i + 37 * blockIdx.x) % 256 << 8 * i;
    T scale = from_float<T>(random_normal(1, blockIdx.x) / float(1 << blockIdx.x % 11));

    IntegerWidener<T, bits> widener(scale, zero_point);
    auto differences = widener.unscaled(word), weights = widener(word);
    if (bits < 8) {
        differences = unzipped(differences);
        weights = unzipped(zipped(unzipped(weights)));
    }
#pragma unroll
    for (int i = 0; i < count; i++) {
        float difference = float(int(word >> i * bits & largest) - int(zero_point));
        *y++ = is_plain ? difference : bit_cast<Packed<T, count>>(differences)[i];
        *y++ = is_plain ? to_float(from_float<T>(difference * to_float(scale)))
                        : bit_cast<Packed<T, count>>(weights)[i];
    }
}

template <bool is_plain>
__device__ __forceinline__ void write_all(float *y) {
    y += u64(blockIdx.x * KGEN_THREADS + threadIdx.x) * 2 * 28 * 2;
    write_codes<f16, 8, is_plain>(y);
    write_codes<f16, 4, is_plain>(y);
    write_codes<f16, 2, is_plain>(y);
    write_codes<bf16, 8, is_plain>(y);
    write_codes<bf16, 4, is_plain>(y);
    write_codes<bf16, 2, is_plain>(y);
}

KGEN_KERNEL widen_words(float *y) {
    write_all<false>(y);
}

KGEN_KERNEL by_definition(float *y) {
    write_all<true>(y);
}
