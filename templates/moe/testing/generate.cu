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
    __device__ u32 period() const { return u32(min(all.n / 2, all.k)); }

    __device__ float weight_size() const {
        return is_sparse ? gain * float(period()) / float(all.k) : gain * rsqrtf(float(all.k));
    }

    // Within a factor of three of each other.
    __device__ Scale scale(i64 index) const {
        float code_size = is_fp8 ? 100 : is_sparse ? 0.5f * largest_code : 0.35f * largest_code;
        return from_float<Scale>((0.5f + draws.stream(1).uniform(index)) * weight_size() /
                                 code_size);
    }

    // Sparse data leaves room for a code on either side.
    __device__ u32 zero_point(i64 index) const {
        u32 least = is_sparse ? 1 << (bits - 2) : 0;
        return least + draws.stream(2).below(largest_code + 1 - 2 * least, index);
    }

    // `sign` is 0 for a sparse row's zeros.
    __device__ u32 code(i64 i, u32 zero_point, int sign) const {
        if (is_fp8) {
            u32 magnitude = is_sparse ? 0x68 + draws.below(8, i) : draws.below(0x7f, i);
            return sign == 0 ? 0 : magnitude | (sign < 0 ? 0x80 : 0);
        }
        if (!is_sparse)
            return draws.below(largest_code + 1, i);
        return sign == 0 ? zero_point : sign > 0 ? largest_code : 0;
    }

    __device__ void put(Element *items, int c, i64 i, u32, int sign) const {
        float size = is_sparse ? 0.5f + draws.uniform(i) : fabsf(draws.normal(i));
        items[c] = from_float<Element>(float(sign) * size * weight_size());
    }

    __device__ void put(u8 *bytes, int c, i64 i, u32 zero_point, int sign) const {
        bytes[c / per_byte] |= code(i, zero_point, sign) << c % per_byte * bits;
    }

    // sparse_sign(row) is that of a sparse row's weights.
    template <typename Sign>
    __device__ void make(int experts, Element *bias, Sign sparse_sign) const {
        for (i64 line = blockIdx.x; line < experts * all.n; line += gridDim.x) {
            i64 expert = line / all.n, row = line % all.n;
            u32 offset = u32((row / 2 + row % 2 * (all.n / 2) + 3 * expert) % period());
            for (u32 column = 8 * threadIdx.x; column < all.k; column += 8 * KGEN_THREADS) {
                u32 zero = all.zero_points ? zero_point(all.zero_point_index(expert, row, column))
                                           : 1 << (bits - 1);
                Eight eight = {};
#pragma unroll
                for (int c = 0; c < 8; c++) {
                    i64 i = line * all.k + column + c;
                    int sign = !is_sparse                          ? 1 - 2 * int(draws.below(2, ~i))
                               : (column + c) % period() == offset ? sparse_sign(row)
                                                                   : 0;
                    put(eight.items, c, i, zero, sign);
                }
                all.eight(expert, row, column) = eight;
            }
        }
        for_each_in_grid(all.scales ? all.scale_index(experts, 0, 0) : 0,
                         [&](i64 i) { all.scales[i] = scale(i); });
        for_each_in_grid(all.zero_points ? all.zero_point_index(experts, 0, 0) / per_byte : 0,
                         [&](i64 i) {
                             u32 byte = 0;
                             for (int c = 0; c < per_byte; c++)
                                 byte |= zero_point(i * per_byte + c) << c * bits;
                             all.zero_points[i] = u8(byte);
                         });
        for_each_in_grid(bias ? experts * all.n : 0, [&](i64 i) {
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

    // An up has the sign of beta, so that they do not cancel.
    float size = limit > 8 ? 1.5f : fmaxf(limit, 0.5f);
    Matrices fc1 = {fc1_weight, fc1_scale, fc1_zero_point, is_gated ? 2 * inter : inter, hidden};
    Maker{fc1, draws.stream(3), size, is_sparse}.make(experts, fc1_bias, [&](i64 row) {
        bool is_up = is_gated && (LAYOUT == LAYOUT_CHUNKED ? row >= inter : row % 2);
        return is_up && beta < 0 ? -1 : 1;
    });
    Matrices fc2 = {fc2_weight, fc2_scale, fc2_zero_point, hidden, inter};
    Maker{fc2, draws.stream(4), 1, is_sparse}.make(experts, fc2_bias, [](i64) { return 1; });
}
