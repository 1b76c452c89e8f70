// A group's product: sums[64, width] += left[64, k] * right[width, k]^T, for 32 bytes of k. It runs
// on while the waves do: begin_products, multiply..., end_products, and later wait_for_products.
#pragma once

#include "kgen/hopper/barrier.cuh"
#include "kgen/hopper/wgmma_text.cuh"
#include "kgen/narrow/elements.cuh"

namespace kgen::hopper {

constexpr int band_rows = 64;

// A slab is rows of 128 bytes, as a box with `swizzle: 128` lands, at a multiple of 1024 bytes.
constexpr int slab_row_bytes = 128, step_bytes = 32, slab_steps = slab_row_bytes / step_bytes;

// A place in a slab: the start of a step, in a row that is a multiple of 8.
class Operand {
    u32 sixteenths;

  public:
    __device__ explicit Operand(u32 address) : sixteenths((address & 0x3ffff) >> 4) {}

    __device__ Operand operator+(int bytes) const {
        Operand later = *this;
        later.sixteenths += bytes >> 4;
        return later;
    }

    __device__ u64 descriptor() const {
        constexpr u64 swizzle_128 = 1ull << 62, eight_rows = u64(8 * slab_row_bytes >> 4) << 32;
        return swizzle_128 | eight_rows | sixteenths;
    }
};

template <int columns>
struct Width {};

// A thread's share of a band's sums. The width is a multiple of 16, up to 256.
template <int width>
struct Sums {
    static_assert(width % 16 == 0 && width <= 256, "no wgmma has this width");
    static constexpr int count = width / 2;
    float items[count];

    static __device__ int row(int i) {
        return threadIdx.x % group_threads / wave_size * 16 + threadIdx.x % wave_size / 4 +
               i / 2 % 2 * 8;
    }
    static __device__ int column(int i) { return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2; }

    template <int columns>
    __device__ Sums<columns> &first(Width<columns>) {
        static_assert(columns <= width, "there are fewer sums");
        return *reinterpret_cast<Sums<columns> *>(this);
    }

    // After a wait. The compiler does not know that they changed until then.
    __device__ __forceinline__ void settle() {
#pragma unroll
        for (float &item : items)
            asm volatile("" : "+f"(item)::"memory");
    }
};

// A thread's share of a left operand of 16-bit values. Word i is a pair in the row of sum 2i, at
// the column of sum 2i. It must not change until the product has been waited for.
struct Fragment {
    u32 words[4];

    // Before begin_products, which the compiler would otherwise put ahead of their making.
    __device__ __forceinline__ void settle() {
#pragma unroll
        for (u32 &word : words)
            asm volatile("" : "+r"(word)::"memory");
    }
};

// One step of the band that starts at `band`, in a slab.
__device__ inline Fragment load_fragment(u32 band, int step) {
    u32 row = threadIdx.x % group_threads / wave_size * 16 + threadIdx.x % 16;
    u32 chunk = (2 * step + threadIdx.x / 16 % 2) ^ row % 8;
    Fragment fragment;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(fragment.words[0]), "=r"(fragment.words[1]), "=r"(fragment.words[2]),
                   "=r"(fragment.words[3])
                 : "r"(band + row * slab_row_bytes + chunk * 16)
                 : "memory");
    return fragment;
}

__device__ inline void begin_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void end_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// For all but the latest batches.
template <int latest>
__device__ inline void wait_for_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(latest) : "memory");
}

// Left and Right are both bf16, both f16, or E4M3 and E5M2 in any mix. Unless it `adds`, the old
// sums are ignored.
template <typename Left, typename Right = Left, int width, typename Source>
__device__ __forceinline__ void multiply(Sums<width> &sums, const Source &left, Operand right,
                                         bool adds) {
#define KGEN_FROM_REGISTERS(types, sums, a, b, c, d, right, ...)                                   \
    "k16.f32." types " " sums "{" a ", " b ", " c ", " d "}, " right ", adds, 1, 1, 0"
#define KGEN_FROM_SHARED(types, sums, left, right, ...)                                            \
    "k16.f32." types " " sums left ", " right ", adds, 1, 1, 0, 0"
#define KGEN_OF_FP8(types, sums, left, right, a, b, c, d)                                          \
    "k32.f32.e" a "m" b ".e" c "m" d " " sums left ", " right ", adds, 1, 1"
#define KGEN_OF_16_BITS(text, ...)                                                                 \
    if constexpr (is_same<Left, bf16>) {                                                           \
        KGEN_WGMMA(text, "bf16.bf16", __VA_ARGS__);                                                \
    } else {                                                                                       \
        KGEN_WGMMA(text, "f16.f16", __VA_ARGS__);                                                  \
    }
    if constexpr (is_same<Source, Fragment>) {
        static_assert(is_same<Left, bf16> || is_same<Left, f16>, "a fragment holds 16-bit values");
        KGEN_OF_16_BITS(KGEN_FROM_REGISTERS, "r"(left.words[0]), "r"(left.words[1]),
                        "r"(left.words[2]), "r"(left.words[3]), "l"(right.descriptor()))
    } else if constexpr (is_same<Left, bf16> || is_same<Left, f16>) {
        KGEN_OF_16_BITS(KGEN_FROM_SHARED, "l"(left.descriptor()), "l"(right.descriptor()))
    } else {
        static_assert(!Left::is_fnuz && !Right::is_fnuz, "wgmma has no FNUZ");
        KGEN_WGMMA(KGEN_OF_FP8, "", "l"(left.descriptor()), "l"(right.descriptor()),
                   "n"(7 - Left::mantissa_bits), "n"(Left::mantissa_bits),
                   "n"(7 - Right::mantissa_bits), "n"(Right::mantissa_bits));
    }
#undef KGEN_FROM_REGISTERS
#undef KGEN_FROM_SHARED
#undef KGEN_OF_FP8
#undef KGEN_OF_16_BITS
}

// The four steps of a slab.
template <typename Left, typename Right = Left, int width>
__device__ __forceinline__ void multiply_slab(Sums<width> &sums, Operand left, Operand right,
                                              bool adds) {
#pragma unroll
    for (int step = 0; step < slab_steps; step++)
        multiply<Left, Right>(sums, left + step * step_bytes, right + step * step_bytes,
                              adds || step > 0);
}

template <typename Element, int width>
__device__ __forceinline__ void multiply_slab(Sums<width> &sums, const Fragment (&left)[slab_steps],
                                              Operand right, bool adds) {
#pragma unroll
    for (int step = 0; step < slab_steps; step++)
        multiply<Element>(sums, left[step], right + step * step_bytes, adds || step > 0);
}

} // namespace kgen::hopper
