// kgen/matrix.cuh by the 16 x 16 MFMA instructions. Their first operand is given b, so that a
// lane's four sums are neighbours in a row of the product.
#pragma once

namespace kgen::matrix {

template <typename T, int count>
using Register = T __attribute__((ext_vector_type(count)));

// The words from `first` on, as an operand.
template <typename Operand, int words>
__device__ __forceinline__ Operand operand(const Piece<words> &piece, int first) {
    Register<u32, sizeof(Operand) / 4> part = {};
#pragma unroll
    for (int i = 0; i < int(sizeof part / 4) && first + i < words; i++)
        part[i] = piece.items[first + i];
    return __builtin_bit_cast(Operand, part);
}

#define KGEN_MFMA(name, Operand, ...)                                                              \
    sums = __builtin_bit_cast(                                                                     \
        Sums,                                                                                      \
        __builtin_amdgcn_mfma_##name(operand<Operand>(b, first), operand<Operand>(a, first),       \
                                     __builtin_bit_cast(Register<float, 4>, sums), __VA_ARGS__))

#ifdef __gfx950__
template <typename Element>
constexpr bool has_scaled_instruction = bits_of<Element> <= 8;
#else
template <typename Element>
constexpr bool has_scaled_instruction = false;
#endif

// A caller shifts its scale into the lowest byte. The instruction could pick another byte itself,
// but AMD's emulator ignores that, and nothing else here can show that such code is right.
template <typename A, typename B = A>
__device__ __forceinline__ void multiply_scaled(Sums &sums, const ScaledPiece<A> &a, u32 a_scale,
                                                const ScaledPiece<B> &b, u32 b_scale) {
    static_assert(has_scaled_instruction<A>, "the block-scaled instruction is gfx950's");
#ifdef __gfx950__
    using Words = Register<int, 8>;
    constexpr int first = 0;
    constexpr int a_format = is_same<A, E2M1> ? 4 : is_same<A, E5M2>;
    constexpr int b_format = is_same<B, E2M1> ? 4 : is_same<B, E5M2>;
    KGEN_MFMA(scale_f32_16x16x128_f8f6f4, Words, b_format, a_format, 0, b_scale, 0, a_scale);
#endif
}

// Multiplies as many words from `first` on as one instruction takes, and says how many.
template <typename A, typename B, int words>
__device__ __forceinline__ int mfma(Sums &sums, const Piece<words> &a, const Piece<words> &b,
                                    int first) {
#ifdef __gfx950__
    if constexpr (bits_of<A> == 16 && words % 4 == 0) {
        using Halves = Register<_Float16, 8>;
        using Brains = Register<__bf16, 8>;
        if constexpr (is_same<A, f16>)
            KGEN_MFMA(f32_16x16x32_f16, Halves, 0, 0, 0);
        else
            KGEN_MFMA(f32_16x16x32_bf16, Brains, 0, 0, 0);
        return 4;
    } else if constexpr (bits_of<A> == 8 && words % 8 == 0) {
        u32 one = opaque(127);
        multiply_scaled<A, B>(sums, operand<Piece<8>>(a, first), one, operand<Piece<8>>(b, first),
                              one);
        return 8;
    }
#endif
    if constexpr (is_same<A, f16>) {
        using Halves = Register<_Float16, 4>;
        KGEN_MFMA(f32_16x16x16f16, Halves, 0, 0, 0);
    } else if constexpr (is_same<A, bf16>) {
        using Brains = Register<short, 4>;
        KGEN_MFMA(f32_16x16x16bf16_1k, Brains, 0, 0, 0);
    } else if constexpr (B::mantissa_bits == 3 && A::mantissa_bits == 3) {
        KGEN_MFMA(f32_16x16x32_fp8_fp8, long, 0, 0, 0);
    } else if constexpr (B::mantissa_bits == 3) {
        KGEN_MFMA(f32_16x16x32_fp8_bf8, long, 0, 0, 0);
    } else if constexpr (A::mantissa_bits == 3) {
        KGEN_MFMA(f32_16x16x32_bf8_fp8, long, 0, 0, 0);
    } else {
        KGEN_MFMA(f32_16x16x32_bf8_bf8, long, 0, 0, 0);
    }
    return 2;
}

#undef KGEN_MFMA

template <typename A, typename B = A, int words>
__device__ __forceinline__ void multiply(Sums &sums, const Piece<words> (&a)[a_pieces],
                                         const Piece<words> &b) {
    if constexpr (bits_of<A> != 16) {
#ifdef __gfx942__
        constexpr bool is_fnuz = true;
#else
        constexpr bool is_fnuz = false;
#endif
        static_assert(A::bits == 8 && A::is_fnuz == is_fnuz && B::is_fnuz == is_fnuz,
                      "this GPU's matrix instructions do not take this type");
    }
#pragma unroll
    for (int first = 0; first < words;)
        first += mfma<A, B>(sums, a[0], b, first);
}

} // namespace kgen::matrix
