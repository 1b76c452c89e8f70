// The layer one step at a time, in f32 and without the matrix units. Only y is rounded.
#include "plain.cuh"

using namespace plain;

// A NaN comes first, so that it reaches the output.
__device__ inline bool comes_before(const Element *logits, int a, int b) {
    float x = to_float(logits[a]), y = to_float(logits[b]);
    return x == y || (x != x && y != y) ? a < b : x > y || x != x;
}

KGEN_KERNEL moe_choose(const Element *router_logits, const Element *router_weights,
                       int *plain_experts, float *plain_weights, int tokens, int experts,
                       int top_k) {
    for_each_in_grid(tokens, [&](i64 token) {
        const Element *logits = router_logits + token * experts;
        int *chosen = plain_experts + token * top_k;
        for (int slot = 0; slot < top_k; slot++) {
            int best = -1;
            for (int e = 0; e < experts; e++)
                if ((slot == 0 || comes_before(logits, chosen[slot - 1], e)) &&
                    (best < 0 || comes_before(logits, e, best)))
                    best = e;
            chosen[slot] = best;
        }

        auto power = [&](int e) { return expf(to_float(logits[e]) - to_float(logits[chosen[0]])); };
        double powers = 0, total = 0;
        for (int e = 0; e < experts; e++)
            powers += power(e);
        auto share = [&](int e) {
            return router_weights ? to_float(router_weights[token * experts + e])
                                  : power(e) / powers;
        };
        for (int slot = 0; slot < top_k; slot++)
            total += share(chosen[slot]);
        for (int slot = 0; slot < top_k; slot++)
            plain_weights[token * top_k + slot] =
                float(share(chosen[slot]) * (!NORMALIZE   ? 1
                                             : total == 0 ? 0
                                                          : 1 / total));
    });
}

// Lists each expert's pairs, and gives each pair its token's x.
KGEN_KERNEL moe_gather(const Element *x, const int *plain_experts, int *plain_order,
                       int *plain_ends, float *plain_inputs, int pairs, int hidden, int experts,
                       int top_k) {
    for_each_in_grid(experts, [&](i64 expert) {
        int end = 0;
        for (int pair = 0; pair < pairs; pair++)
            end += plain_experts[pair] < expert;
        for (int pair = 0; pair < pairs; pair++)
            if (plain_experts[pair] == expert)
                plain_order[end++] = pair;
        plain_ends[expert] = end;
    });
    for_each_in_grid(i64(pairs) * hidden, [&](i64 i) {
        plain_inputs[i] = to_float(x[i / hidden / top_k * hidden + i % hidden]);
    });
}

// A thread takes one row of weights through strips of its expert's pairs, which spares most
// decoding.
KGEN_KERNEL moe_multiply(const float *inputs, Eight *weights, Scale *scales, u8 *zero_points,
                         const Element *bias, const int *order, const int *ends, float *sums,
                         int experts, int n, int k) {
    constexpr int strip = 16, turns = KGEN_THREADS > 1 ? 8 : 1;
    Matrices all = {weights, scales, zero_points, n, k};
    for_each_in_grid(i64(experts) * turns * n, [&](i64 i) {
        int row = int(i % n), turn = int(i / n % turns), expert = int(i / n / turns);
        int start = expert > 0 ? ends[expert - 1] : 0, end = ends[expert];
        for (int first = start + turn * strip; first < end; first += turns * strip) {
            int pairs[strip], count = min(strip, end - first);
            float totals[strip] = {};
#pragma unroll
            for (int p = 0; p < strip; p++)
                pairs[p] = order[first + min(p, count - 1)];
            for (int column = 0; column < k; column += 8) {
                Vector<float, 8> w = all.values(expert, row, column);
#pragma unroll
                for (int p = 0; p < strip; p++) {
                    if (KGEN_THREADS == 1 && p >= count)
                        break;
                    auto v = *reinterpret_cast<const Vector<float, 8> *>(
                        inputs + i64(pairs[p]) * k + column);
                    float sum = 0;
#pragma unroll
                    for (int c = 0; c < 8; c++)
                        sum += w.items[c] * v.items[c];
                    totals[p] += sum;
                }
            }
#pragma unroll
            for (int p = 0; p < strip; p++)
                if (p < count)
                    sums[i64(pairs[p]) * n + row] =
                        totals[p] + (bias ? to_float(bias[i64(expert) * n + row]) : 0);
        }
    });
}

// Unlike fminf, it keeps a NaN.
__device__ inline float at_most(float v, float limit) {
    return v > limit ? limit : v;
}

__device__ inline float activated(float v, float up, float alpha, float beta, float limit) {
    auto swish = [&](float v) { return v / (1 + expf(-alpha * v)); };
    auto tanh = [](float t) { return 1 - 2 / (1 + expf(2 * t)); };
    switch (ACTIVATION) {
    case ACTIVATION_SWIGLU:
        v = LIMIT_AFTER_ACTIVATION ? at_most(swish(v), limit) : swish(at_most(v, limit));
        return v * (beta - at_most(-at_most(up, limit), limit));
    case ACTIVATION_RELU:
        return v < 0 ? 0 : v;
    case ACTIVATION_GELU:
        return 0.5f * v * (1 + tanh(0.79788456f * (v + 0.044715f * v * v * v)));
    case ACTIVATION_SILU:
        return v / (1 + expf(-v));
    default:
        return v;
    }
}

KGEN_KERNEL moe_activate(const float *plain_sums, float *plain_inputs, int pairs, int inter,
                         float alpha, float beta, float limit) {
    for_each_in_grid(i64(pairs) * inter, [&](i64 i) {
        i64 gate = !is_gated ? i : LAYOUT == LAYOUT_CHUNKED ? i + i / inter * inter : 2 * i;
        i64 up = !is_gated ? i : gate + (LAYOUT == LAYOUT_CHUNKED ? inter : 1);
        plain_inputs[i] = activated(plain_sums[gate], plain_sums[up], alpha, beta, limit);
    });
}

KGEN_KERNEL moe_mix(const float *plain_sums, const float *plain_weights, Element *y, int tokens,
                    int hidden, int top_k) {
    for_each_in_grid(i64(tokens) * hidden, [&](i64 i) {
        float sum = 0;
        for (i64 pair = i / hidden * top_k; pair < (i / hidden + 1) * top_k; pair++)
            if (plain_weights[pair] != 0)
                sum += plain_weights[pair] * plain_sums[pair * hidden + i % hidden];
        y[i] = from_float<Element>(sum);
    });
}
