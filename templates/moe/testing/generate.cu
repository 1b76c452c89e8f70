// The data sets. fc1's sums are about as large as the limit, so that many are clipped and many not.
#include "plain.cuh"

using namespace plain;

struct Draws {
    u64 seed;

    __device__ Draws stream(int number) const { return {random_bits(seed, number)}; }
    __device__ float normal(i64 i) const { return random_normal(seed, i); }
    __device__ float uniform(i64 i) const { return random_uniform(seed, i); }
    __device__ u32 below(u32 end, i64 i) const { return u32(random_bits(seed, i) >> 32) % end; }
};

__device__ inline float logit(int data, Draws draws, i64 token, int expert, int experts,
                              int top_k) {
    i64 i = token * experts + expert;
    int place = (expert + draws.below(experts, -1)) % experts; // the same for every token
    if (data == DATA_SKEWED) // a few experts get several times their share, and many get little
        return draws.normal(i) - 0.4f * logf(float(place + 1));
    if (data == DATA_CROWDED)
        return draws.uniform(i) + (place < top_k ? 2.0f : 0.0f);
    if (data == DATA_SPARSE) // so that every chosen expert counts
        return 0.5f * draws.uniform(i);
    if (data != DATA_TIED)
        return draws.normal(i);

    constexpr float huge = is_same<Element, f16> ? 6e4f : 3e38f;
    u32 pick = draws.below(3, i), kind = draws.below(4, -2 - token);
    if (kind == 0)
        return pick == 0 ? -0.0f : pick == 1 ? 0.0f : -1.0f;
    if (kind == 1)
        return pick == 0 ? huge : -huge;
    if (kind == 2) // at times too few are finite
        return place == token % experts || draws.below(experts, i) == 0 ? -9.0f : -infinity();
    return 200.0f + float(pick);
}

// Consecutive experts' weights cancel for some tokens, and are all zero for others.
__device__ inline float router_weight(Draws draws, i64 token, int expert, int experts) {
    if (token % 4 == 1)
        return token % 8 == 5 ? 0 : expert % 2 ? 0.5f : -0.5f;
    return 0.2f + draws.uniform(token * experts + expert);
}

// The weights of one product, such that a row's squares sum to about gain^2.
struct Maker {
    Matrices all;
    Draws draws;
    float gain;
    bool is_sparse;

    // A sparse row has one weight in every `period` columns, and the rows cover all the columns.
    u32 period = u32(min(all.n / 2, all.k));
    float size = gain * (is_sparse ? float(period) / float(all.k) : rsqrtf(float(all.k)));

    // Within a factor of three of each other.
    __device__ Scale scale(i64 index) const {
        float code_size = is_fp8 ? 100
                                 : largest_code * (is_sparse         ? 0.5f
                                                   : all.zero_points ? 0.17f
                                                                     : 0.29f);
        return from_float<Scale>((0.5f + draws.stream(1).uniform(index)) * size / code_size);
    }

    // Sparse data leaves room for a code on either side.
    __device__ u32 zero_point(i64 index) const {
        u32 least = is_sparse ? 1 << (bits - 2) : 0;
        return least + draws.stream(2).below(largest_code + 1 - 2 * least, index);
    }

    // `draw` has 16 bits. `sign` matters for sparse data alone, and is 0 for its zeros.
    __device__ u32 code(u32 draw, u32 zero_point, int sign) const {
        if (is_sparse && is_fp8)
            return sign == 0 ? 0 : 0x68 + draw % 8 + (sign < 0 ? 0x80 : 0);
        if (is_sparse)
            return sign == 0 ? zero_point : sign > 0 ? largest_code : 0;
        if (is_fp8)
            return (draw >> 8) % E4M3::nan | (draw & 0x80);
        // Evenly about the zero point: a row's mean would drown the rest of it.
        u32 reach = min(zero_point, largest_code - zero_point);
        return zero_point - reach + (draw * (2 * reach + 1) >> 16);
    }

    __device__ void put(u8 *bytes, int c, u32 draw, u32 zero_point, int sign) const {
        bytes[c / per_byte] |= code(draw, zero_point, sign) << c % per_byte * bits;
    }

    // The difference of two bytes is bell enough, and there are billions to make.
    __device__ void put(Element *items, int c, u32 draw, u32, int sign) const {
        float value = is_sparse ? float(sign) * (0.5f + float(draw) * 0x1p-16f)
                                : (float(draw) * 0x1p-8f - float(draw & 255)) * (1 / 104.5f);
        items[c] = from_float<Element>(value * size);
    }

    __device__ void make_row(i64 expert, u32 row, int sparse_sign) const {
        u32 offset = u32(row / 2 + row % 2 * (all.n / 2) + 3 * expert) % period;
        for (u32 column = 8 * threadIdx.x; column < all.k; column += 8 * KGEN_THREADS) {
            u32 zero = all.zero_points ? zero_point(all.zero_point_index(expert, row, column))
                                       : 1 << (bits - 1);
            u32 place = (offset + period - column % period) % period;
            Eight &to = all.eight(expert, row, column), eight = {};
#pragma unroll
            for (u32 c = 0; c < 8; c++) {
                u64 four = random_bits(draws.seed, 2 * (&to - all.weights) + c / 4);
                put(eight.items, c, u16(four >> c % 4 * 16), zero, c == place ? sparse_sign : 0);
            }
            to = eight;
        }
    }

    // sparse_sign(row) is that of a sparse row's weights.
    template <typename Sign>
    __device__ void make(int experts, Element *bias, Sign sparse_sign) const {
        for (i64 line = blockIdx.x; line < experts * all.n; line += gridDim.x)
            make_row(line / all.n, u32(line % all.n), sparse_sign(line % all.n));
        if (all.scales)
            for_each_in_grid(all.scale_index(experts, 0, 0),
                             [&](i64 i) { all.scales[i] = scale(i); });
        if (all.zero_points)
            for_each_in_grid(all.zero_point_index(experts, 0, 0) / per_byte, [&](i64 i) {
                u32 byte = 0;
                for (int c = 0; c < per_byte; c++)
                    byte |= zero_point(i * per_byte + c) << c * bits;
                all.zero_points[i] = u8(byte);
            });
        if (bias)
            for_each_in_grid(experts * all.n, [&](i64 i) {
                bias[i] = from_float<Element>(0.5f * gain * draws.stream(3).normal(i));
            });
    }
};

KGEN_KERNEL moe_generate(Element *x, Element *router_logits, Element *router_weights,
                         Eight *fc1_weight, Scale *fc1_scale, u8 *fc1_zero_point, Element *fc1_bias,
                         Eight *fc2_weight, Scale *fc2_scale, u8 *fc2_zero_point, Element *fc2_bias,
                         int tokens, int hidden, int inter, int experts, int top_k, float beta,
                         float limit, int data, i64 seed) {
    Draws draws = {u64(seed)};
    bool is_sparse = data == DATA_SPARSE;
    for_each_in_grid(i64(tokens) * hidden, [&](i64 i) {
        Draws own = draws.stream(0);
        x[i] = from_float<Element>(is_sparse ? 0.5f + own.uniform(i) : own.normal(i));
    });
    for_each_in_grid(i64(tokens) * experts, [&](i64 i) {
        i64 token = i / experts;
        int e = int(i % experts);
        router_logits[i] =
            from_float<Element>(logit(data, draws.stream(1), token, e, experts, top_k));
        if (router_weights)
            router_weights[i] =
                from_float<Element>(router_weight(draws.stream(2), token, e, experts));
    });

    // Above 64, h would leave f16's range. An up has the sign of beta, so that they do not cancel.
    float size = limit > 64 ? 1.5f : fmaxf(limit, 0.5f);
    Matrices fc1 = {fc1_weight, fc1_scale, fc1_zero_point, is_gated ? 2 * inter : inter, hidden};
    Maker{fc1, draws.stream(3), size, is_sparse}.make(experts, fc1_bias, [&](i64 row) {
        bool is_up = is_gated && (LAYOUT == LAYOUT_CHUNKED ? row >= inter : row % 2);
        return is_up && beta < 0 ? -1 : 1;
    });
    Matrices fc2 = {fc2_weight, fc2_scale, fc2_zero_point, hidden, inter};
    Maker{fc2, draws.stream(4), 1, is_sparse}.make(experts, fc2_bias, [](i64) { return 1; });
}
