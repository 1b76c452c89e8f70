// Scores as integers that sort. Everywhere in this kernel, a smaller key is a better score.
#pragma once

using namespace kgen;

using Score = DTYPE_T;

// A 16-bit score leaves the low bits of its float empty. Dropping them saves histogram passes.
constexpr int empty_bits = is_same<Score, bf16> ? 16 : is_same<Score, f16> ? 13 : 0;

constexpr u32 nan_key = 0;
constexpr u32 infinity_key = 0x007fffff >> empty_bits;
constexpr u32 zero_key = 0x7fffffff >> empty_bits;
constexpr u32 minus_infinity_key = 0xff800000 >> empty_bits;
constexpr u32 no_key = 0xffffffff; // fills lanes past the end of a row; worse than any score

// Reverses the order of the positive floats' bits. It is its own inverse.
__device__ inline u32 flip(u32 bits) {
    return bits ^ (~u32(i32(bits) >> 31) & 0x7fffffff);
}

// All NaNs share a key, and so do the two zeros.
__device__ inline u32 key_of(float score) {
    return flip(bit_cast<u32>(canonical(score))) >> empty_bits;
}

__device__ inline float score_of(u32 key) {
    return bit_cast<float>(flip(key << empty_bits) >> empty_bits << empty_bits);
}

// A score's place in its row. With the key in the high word, a rank takes no shuffling.
struct alignas(8) Item {
    u32 column, key;
};

// Among equal keys, a smaller order is better.
__device__ inline u32 order_of(u32 column) {
    return TIE_BREAK == TIE_BREAK_HIGH ? 0x7fffffff - column : column;
}

// No two items of a row have the same rank. So ties are no special case, however many there are.
__device__ inline u64 rank_of(u32 key, u32 order) {
    return u64(key) << 32 | order;
}

__device__ inline u64 rank_of(Item item) {
    return rank_of(item.key, order_of(item.column));
}
