#include "kgen/matrix.cuh"

using namespace kgen;
using namespace kgen::matrix;

#define IS_SCALED (HAS_SCALES && (KIND == KIND_SCALED_FP4 || KIND == KIND_SCALED_FP8))

// The masks keep a sign and a few bits of each element, so that every sum is exact.
#if IS_SCALED && KIND == KIND_SCALED_FP4
using A = E2M1;
using B = E2M1;
constexpr u32 kept = ~0u, set = 0;
#elif IS_SCALED || (HAS_FP8 && (KIND == KIND_FP8 || KIND == KIND_FP8_MIXED))
#if HAS_FNUZ
using A = E4M3Fnuz;
using Other = E5M2Fnuz;
#else
using A = E4M3;
using Other = E5M2;
#endif
#if KIND == KIND_FP8
using B = A;
#else
using B = Other;
#endif
constexpr u32 kept = 0x86868686, set = 0x40404040;
#else
#if KIND == KIND_HALVES
using A = f16;
#else
using A = bf16;
#endif
using B = A;
constexpr u32 kept = 0x80f080f0, set = 0x40004000;
#endif

constexpr int words = IS_SCALED ? bits_of<A> : WORDS, words_in_line = 32;

// As the block-scaled instruction wants it: the groups take turns, with up to four words each.
__device__ Piece<words> piece_of(const u32 *x, int line) {
    constexpr int turn = words < 4 ? words : 4;
    Piece<words> piece;
    for (int i = 0; i < words; i++)
        piece.items[i] =
            (x[line * words_in_line + (i / turn * 4 + group()) * turn + i % turn] & kept) | set;
    return piece;
}

KGEN_KERNEL together(const u32 *a, const u32 *b, [[maybe_unused]] const u8 *scales, float *c) {
    Piece<words> pieces[a_pieces];
    for (int p = 0; p < a_pieces; p++)
        pieces[p] = piece_of(a, line() + p * lines);
    for (int first = 0; first < 16; first += lines) {
        Sums sums = {{1, 1, 1, 1}};
#if IS_SCALED
        multiply_scaled<A, B>(sums, pieces[0], scales[line() * 4 + group()] | 0x5500,
                              piece_of(b, line()), scales[64 + line() * 4 + group()]);
#else
        multiply<A, B>(sums, pieces, piece_of(b, first + line()));
#endif
        for (int i = 0; i < 4; i++)
            c[a_line(i) * 16 + first + b_line(i)] = sums.items[i];
    }
}

template <typename Element>
__device__ float element(const u32 *x, const u8 *scales, u32 line, int k) {
    constexpr int bits = bits_of<Element>;
    u32 code = ((x[line * words_in_line + k * bits / 32] & kept) | set) >> k * bits % 32;
    if constexpr (bits == 16)
        return to_float(bit_cast<Element>(u16(code)));
    else
        return decode<Element>(code) *
               power_of_two(IS_SCALED ? scales[line * 4 + k / 32] - 127 : 0);
}

// Opaque, or the two elements are decoded by one v_pk_mul_f32, which AMD's emulator gets wrong.
KGEN_KERNEL alone(const u32 *a, const u32 *b, const u8 *scales, float *c) {
    float sum = 1;
    for (int k = 0; k < 4 * words * 32 / bits_of<A>; k++) {
        u32 of_a = opaque(bit_cast<u32>(element<A>(a, scales, threadIdx.x / 16, k)));
        sum += bit_cast<float>(of_a) * element<B>(b, scales + 64, threadIdx.x % 16, k);
    }
    c[threadIdx.x] = sum;
}
