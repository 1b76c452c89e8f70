#include "tests/support/moe_host.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/narrow_type.h"

static void *zeros(int64_t count, size_t size) {
    void *items = kg_arena_array(&test_arena, (size_t)count, size);
    assert_non_null(items);
    return items;
}

static bool has(const moe_case *c, const char *option, const char *value) {
    return strcmp(moe_option(c, option), value) == 0;
}

/* The weights hold logits here. */
static int compare_choices(const void *first, const void *second) {
    const moe_choice *a = first, *b = second;
    return a->weight > b->weight ? -1 : a->weight < b->weight ? 1 : a->expert - b->expert;
}

moe_choice *moe_route_on_host(const moe_case *c) {
    float_tensor logits = moe_floats(c, MOE_LOGITS), given = moe_floats(c, MOE_ROUTER_WEIGHTS);
    moe_choice *choices = zeros(c->tokens * c->top_k, sizeof *choices);
    moe_choice *all = zeros(c->experts, sizeof *all);
    bool normalizes = has(c, "normalize", "1");
    for (int64_t token = 0; token < c->tokens; token++) {
        for (int e = 0; e < c->experts; e++)
            all[e] = (moe_choice){e, tensor_value(logits, token * c->experts + e)};
        qsort(all, (size_t)c->experts, sizeof *all, compare_choices);
        double peak = all[0].weight, total = 0;
        for (int i = 0; i < c->experts; i++) {
            all[i].weight = given.data ? tensor_value(given, token * c->experts + all[i].expert)
                                       : exp(all[i].weight - peak);
            total += !normalizes || i < c->top_k ? all[i].weight : 0;
        }
        total = given.data && !normalizes ? 1 : total;
        for (int i = 0; i < c->top_k; i++)
            choices[token * c->top_k + i] =
                (moe_choice){all[i].expert, total == 0 ? 0 : all[i].weight / total};
    }
    return choices;
}

typedef struct {
    float_tensor floats, scales, biases;
    uint8_t *codes, *zero_points;
    const int64_t *scale_shape, *zero_point_shape;
    int64_t n, k, block;
    int bits; /* 0 for float */
    bool is_fp8;
} product;

static product product_of(const moe_case *c, int fc) {
    const kg_layout *weights = &c->layouts[fc + MOE_WEIGHT];
    int64_t k = fc == MOE_FC1 ? c->hidden : c->inter;
    return (product){.floats = moe_floats(c, fc + MOE_WEIGHT),
                     .scales = moe_floats(c, fc + MOE_SCALE),
                     .biases = moe_floats(c, fc + MOE_BIAS),
                     .codes = c->tensors[fc + MOE_WEIGHT],
                     .zero_points = c->tensors[fc + MOE_ZERO_POINT],
                     .scale_shape = c->layouts[fc + MOE_SCALE].shape,
                     .zero_point_shape = c->layouts[fc + MOE_ZERO_POINT].shape,
                     .n = weights->shape[1],
                     .k = k,
                     .block = strtol(moe_option(c, "block_size"), NULL, 10),
                     .bits = has(c, "weight_type", "float") ? 0 : (int)(8 * weights->shape[2] / k),
                     .is_fp8 = has(c, "weight_type", "fp8")};
}

static int unpacked(const product *p, const uint8_t *bytes, int64_t index) {
    return bytes[index * p->bits / 8] >> index * p->bits % 8 & ((1 << p->bits) - 1);
}

static double weight(const product *p, int64_t expert, int64_t row, int64_t column) {
    int64_t line = expert * p->n + row;
    if (p->bits == 0)
        return tensor_value(p->floats, line * p->k + column);
    int code = unpacked(p, p->codes, line * p->k + column), zero_point = 1 << (p->bits - 1);
    if (p->block == 0) {
        zero_point = p->zero_points ? unpacked(p, p->zero_points, line) : zero_point;
        return (code - zero_point) * tensor_value(p->scales, line);
    }
    int64_t block = column / p->block;
    if (p->is_fp8) {
        line = expert * p->scale_shape[1] + row / p->block;
        return (code & 0x80 ? -1.0 : 1.0) * narrow_value(E4M3, code & 0x7f) *
               tensor_value(p->scales, line * p->scale_shape[2] + block);
    }
    if (p->zero_points)
        zero_point = unpacked(p, p->zero_points + line * p->zero_point_shape[2], block);
    return (code - zero_point) * tensor_value(p->scales, line * p->scale_shape[2] + block);
}

static void fill_floats(const moe_case *c, float_tensor t, int expert, double low, double high,
                        uint64_t *seed) {
    int64_t count = t.data ? t.count / c->experts : 0;
    for (int64_t at = expert * count; at < (expert + 1) * count; at++)
        tensor_set(t, at, low + (high - low) * kg_random_below(seed, 9999) / 9998);
}

/* FP8's NaN is left out. */
static void fill_bytes(const moe_case *c, int tensor, int expert, bool is_fp8, uint64_t *seed) {
    uint8_t *bytes = c->tensors[tensor];
    int64_t count = bytes ? (int64_t)c->layouts[tensor].bytes / c->experts : 0;
    for (int64_t at = expert * count; at < (expert + 1) * count; at++) {
        bytes[at] = (uint8_t)kg_random(seed);
        bytes[at] -= is_fp8 && (bytes[at] & 0x7f) == 0x7f;
    }
}

static void fill_expert(const moe_case *c, int fc, int expert) {
    uint64_t seed = (uint64_t)expert * MOE_TENSORS + (uint64_t)fc;
    product p = product_of(c, fc);
    double size = 2 / sqrt((double)p.k), scale = size / (p.is_fp8 ? 128 : (1 << p.bits) / 2.0);
    if (p.bits == 0)
        fill_floats(c, p.floats, expert, -size, size, &seed);
    else
        fill_bytes(c, fc + MOE_WEIGHT, expert, p.is_fp8, &seed);
    fill_floats(c, p.scales, expert, scale / 2, 2 * scale, &seed);
    fill_bytes(c, fc + MOE_ZERO_POINT, expert, false, &seed);
    fill_floats(c, p.biases, expert, -1, 1, &seed);
}

void moe_fill_chosen_experts(const moe_case *c) {
    const moe_choice *choices = moe_route_on_host(c);
    bool *is_filled = zeros(c->experts, sizeof *is_filled);
    for (const moe_choice *pair = choices; pair < choices + c->tokens * c->top_k; pair++) {
        if (is_filled[pair->expert])
            continue;
        fill_expert(c, MOE_FC1, pair->expert);
        fill_expert(c, MOE_FC2, pair->expert);
        is_filled[pair->expert] = true;
    }
}

static void multiply(const product *p, int expert, const double *input, double *sums) {
    for (int64_t row = 0; row < p->n; row++) {
        sums[row] = p->biases.data ? tensor_value(p->biases, expert * p->n + row) : 0;
        for (int64_t column = 0; column < p->k; column++)
            sums[row] += weight(p, expert, row, column) * input[column];
    }
}

static void activate(const moe_case *c, const double *sums, double *h) {
    double alpha = c->problem.scalars[0], beta = c->problem.scalars[1];
    double limit = c->problem.scalars[2];
    bool is_chunked = has(c, "layout", "chunked"), is_after = has(c, "limit_after_activation", "1");
    for (int64_t i = 0; i < c->inter; i++) {
        double v = sums[i];
        if (has(c, "activation", "swiglu")) {
            double gate = sums[is_chunked ? i : 2 * i];
            double up = sums[is_chunked ? c->inter + i : 2 * i + 1];
            v = is_after ? gate : fmin(gate, limit);
            v = fmin(v / (1 + exp(-alpha * v)), limit) * (fmax(-limit, fmin(up, limit)) + beta);
        } else if (has(c, "activation", "gelu")) {
            v = v / 2 * (1 + tanh(sqrt(2 / M_PI) * (v + 0.044715 * v * v * v)));
        } else if (has(c, "activation", "silu")) {
            v = v / (1 + exp(-v));
        } else if (has(c, "activation", "relu")) {
            v = fmax(v, 0);
        }
        h[i] = v;
    }
}

/* A row's error is held to a few roundings of the terms that make it up. */
void assert_moe_matches_host(const moe_case *c, const char *label) {
    product fc1 = product_of(c, MOE_FC1), fc2 = product_of(c, MOE_FC2);
    float_tensor x = moe_floats(c, MOE_X), y = moe_floats(c, MOE_Y);
    const moe_choice *pair = moe_route_on_host(c);
    int64_t widest = fc1.n + c->hidden;
    double *input = zeros(widest, sizeof *input), *sums = zeros(widest, sizeof *sums);
    double *errors = zeros(c->hidden, sizeof *errors);
    double allowed = y.format == &format_bf16 ? 0x3p-8 : 0x3p-11;
    for (int64_t token = 0; token < c->tokens; token++) {
        double size = 0, error = 0;
        for (int64_t i = 0; i < c->hidden; i++)
            errors[i] = tensor_value(y, token * c->hidden + i);
        for (int slot = 0; slot < c->top_k; slot++, pair++) {
            for (int64_t i = 0; i < c->hidden; i++)
                input[i] = tensor_value(x, token * c->hidden + i);
            multiply(&fc1, pair->expert, input, sums);
            activate(c, sums, input);
            multiply(&fc2, pair->expert, input, sums);
            for (int64_t i = 0; i < c->hidden; i++) {
                errors[i] -= pair->weight * sums[i];
                size = hypot(size, pair->weight * sums[i]);
            }
        }
        for (int64_t i = 0; i < c->hidden; i++)
            error = hypot(error, errors[i]);
        if (!(error <= allowed * size))
            fail_msg("%s: token %d is off by %g of %g", label, (int)token, error, size);
    }
}
