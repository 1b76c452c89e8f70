// Test data. kernel.yaml says why each kind is hard.
#include "kgen/testing.cuh"

using namespace kgen;

using Score = DTYPE_T;
using ScoreBits = Vector<u16, sizeof(Score) / 2>;

__device__ Score with_low_bits(float value, u32 low_bits) {
    ScoreBits bits = bit_cast<ScoreBits>(from_float<Score>(value));
    bits.items[0] |= low_bits;
    return bit_cast<Score>(bits);
}

// With either sign, and one of several payloads.
__device__ Score any_nan(u64 random) {
    return with_low_bits(random & 1 ? infinity() : -infinity(), 1 + (random >> 1 & 31));
}

// Few enough scores are above zero that the cut falls among the zeros or the subnormals.
__device__ Score special_score(u64 random, float share_above_zero, float u) {
    float sign = random >> 8 & 1 ? 1.0f : -1.0f;
    if (u > share_above_zero)
        return random % 8 ? from_float<Score>(sign * 0.0f) : with_low_bits(-0.0f, random >> 9 & 3);
    switch (random % 4) {
    case 0:
        return any_nan(random >> 8);
    case 1:
        return from_float<Score>(sign * infinity());
    default:
        return with_low_bits(0.0f, random >> 9 & 7);
    }
}

__device__ Score draw(int data, u64 seed, i64 row, i64 column, int cols, int k) {
    i64 i = row * cols + column;
    float u = random_uniform(seed + 1, i), top_share = float(k) / float(cols);
    float row_u = random_uniform(seed + 2, row);
    switch (data) {
    case DATA_NARROW:
        return from_float<Score>(1 + (2 * u - 1) * 1e-6f);
    case DATA_NARROW_BIN:
        return from_float<Score>(1 + 0.02f * u);
    case DATA_TINY:
        return from_float<Score>((0.5f + u) * 1e-30f);
    case DATA_TWO_VALUES:
        return with_low_bits(1, u < 0.5f);
    case DATA_ALL_EQUAL:
        return from_float<Score>(-3);
    case DATA_MASKED: {
        float shares[] = {0.5f * top_share, 0.5f, 0, 1.1f * top_share};
        return from_float<Score>(u < shares[row % 4] ? random_normal(seed, i) : -infinity());
    }
    case DATA_HUGE:
        return from_float<Score>(random_normal(seed, i) * 1e6f);
    case DATA_SPECIAL:
        return special_score(random_bits(seed, i), 3 * row_u * top_share, u);
    case DATA_MOSTLY_NAN:
        return u < 0.9f ? any_nan(random_bits(seed, i)) : from_float<Score>(infinity());
    case DATA_ANY_BITS:
        return bit_cast<Vector<Score, 8 / sizeof(Score)>>(random_bits(seed, i)).items[0];
    case DATA_SORTED:
        return from_float<Score>(float(row % 2 ? -column : column - cols / 2) / 16);
    case DATA_BURSTS:
        return from_float<Score>(random_normal(seed, i / 32) + 0.01f * u);
    default:
        return from_float<Score>(random_normal(seed, i));
    }
}

// Some are outside 0 .. cols, which the kernel must clamp.
__device__ int draw_length(u64 seed, i64 row, int cols, int k) {
    u64 random = random_bits(seed + 3, row);
    int edges[] = {k + 1, k, 0, cols - 1, -5, 0x7fffffff, 1, k - 1};
    return row % 2 ? edges[row / 2 % 8] : cols - int(random % u64(cols));
}

KGEN_KERNEL topk_generate(Score *scores, i32 *lengths, i32 *page_table, i64 rows, int cols, int k,
                          int page_size, int pages, int data, u64 seed) {
    auto length_of = [&](i64 row) { return lengths ? draw_length(seed, row, cols, k) : cols; };
    if (lengths)
        for_each_in_grid(rows, [&](i64 row) { lengths[row] = length_of(row); });

    // What lies past a row's length would win if it were read.
    for_each_in_grid(rows * cols, [&](i64 i) {
        i64 row = i / cols, column = i % cols;
        scores[i] = column < length_of(row) ? draw(data, seed, row, column, cols, k)
                    : column % 2            ? any_nan(i)
                                            : from_float<Score>(infinity());
    });
    for_each_in_grid(rows * pages, [&](i64 i) {
        bool is_used = i % pages * page_size < min(length_of(i / pages), cols);
        page_table[i] = is_used ? i32(random_bits(seed + 4, i) % (0x80000000u / page_size)) : -1;
    });
}
