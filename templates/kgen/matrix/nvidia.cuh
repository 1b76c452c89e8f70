// kgen/matrix.cuh by mma.sync.
#pragma once

namespace kgen::matrix {

template <typename A, typename B>
__device__ __forceinline__ void mma(Sums &sums, const u32 *upper, const u32 *lower, const u32 *b) {
#define KGEN_MMA(shape, types)                                                                     \
    asm volatile(                                                                                  \
        "mma.sync.aligned." shape ".row.col.f32." types ".f32 {%0, %1, %2, %3}, "                  \
        "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                            \
        : "+f"(sums.items[0]), "+f"(sums.items[1]), "+f"(sums.items[2]), "+f"(sums.items[3])       \
        : "r"(upper[0]), "r"(lower[0]), "r"(upper[1]), "r"(lower[1]), "r"(b[0]), "r"(b[1]))
    if constexpr (is_same<A, bf16>) {
        KGEN_MMA("m16n8k16", "bf16.bf16");
    } else if constexpr (is_same<A, f16>) {
        KGEN_MMA("m16n8k16", "f16.f16");
    } else {
        static_assert(__CUDA_ARCH__ >= 890 && A::bits == 8 && !A::is_fnuz && !B::is_fnuz,
                      "this GPU's matrix instructions do not take this type");
        if constexpr (is_same<A, E4M3> && is_same<B, E4M3>)
            KGEN_MMA("m16n8k32", "e4m3.e4m3");
        else if constexpr (is_same<A, E4M3>)
            KGEN_MMA("m16n8k32", "e4m3.e5m2");
        else if constexpr (is_same<B, E4M3>)
            KGEN_MMA("m16n8k32", "e5m2.e4m3");
        else
            KGEN_MMA("m16n8k32", "e5m2.e5m2");
    }
#undef KGEN_MMA
}

template <typename A, typename B = A, int words>
__device__ __forceinline__ void multiply(Sums &sums, const Piece<words> (&a)[a_pieces],
                                         const Piece<words> &b) {
    // The FP8 instructions add with fewer bits than f32 has, so they never carry a long sum.
    constexpr bool starts_afresh = bits_of<A> == 8;
    Sums fresh = {};
#pragma unroll
    for (int i = 0; i < words; i += 2)
        mma<A, B>(starts_afresh ? fresh : sums, a[0].items + i, a[1].items + i, b.items + i);
    if constexpr (starts_afresh) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            sums.items[i] += fresh.items[i];
    }
}

// Only so that code for gfx950 can name it.
template <typename A, typename B = A>
void multiply_scaled(Sums &, const ScaledPiece<A> &, u32, const ScaledPiece<B> &, u32) = delete;

__device__ __forceinline__ Piece<4> load_pieces(const Piece<4> *chunk) {
    Piece<4> words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.items[0]), "=r"(words.items[1]), "=r"(words.items[2]),
                   "=r"(words.items[3])
                 : "r"(u32(__cvta_generic_to_shared(chunk)))
                 : "memory");
    return words;
}

} // namespace kgen::matrix
