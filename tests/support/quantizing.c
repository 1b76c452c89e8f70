#include "tests/support/quantizing.h"

#include <float.h>
#include <math.h>
#include <string.h>

const char *quantizing_options(const quantizing *how) {
    static const char *const rounds[] = {"floor", "up", "even"};
    const char *elem = narrow_types[how->elem].name, *round = rounds[how->round];
    const char *formats[] = {
        text_of("fp8 elem=%s scaling=%s", elem, how->is_delayed ? "delayed" : "current"),
        text_of("mxfp8 elem=%s scale_round=%s", elem, round),
        text_of("mxfp4 scale_round=%s hadamard=%d shuffle_scales=%d shuffle_q=%d shuffle_qt=%d",
                round, how->hadamard, how->shuffle_scales, how->shuffle_q, how->shuffle_qt),
        text_of("nvfp4 hadamard=%d block_2d=%d", how->hadamard, how->block_2d)};
    return text_of("rowwise=%d colwise=%d format=%s", how->rowwise, how->colwise,
                   formats[how->format]);
}

/* The lines of one result, with zeros to fill the last blocks and tiles. */
typedef struct {
    const quantizing *how;
    int64_t lines, length, pitch;
    float *values;
} matrix;

static int64_t round_up(int64_t value, int64_t step) {
    return (value + step - 1) / step * step;
}

static int type_of(const quantizing *how) {
    return how->format == MXFP4 || how->format == NVFP4 ? E2M1 : how->elem;
}

static float largest_of(int type) {
    return narrow_value(type, narrow_types[type].last_code);
}

static void *new_zeros(kg_arena *arena, int64_t count, size_t size) {
    void *memory = kg_arena_array(arena, (size_t)count, size);
    assert_non_null(memory);
    return memory;
}

static matrix lines_of(kg_arena *arena, const quantizing *how, float_tensor x, int64_t cols,
                       bool transposed) {
    int64_t rows = x.count / cols;
    matrix m = {how, transposed ? cols : rows, .length = transposed ? rows : cols};
    m.pitch = round_up(m.length, 32);
    m.values = new_zeros(arena, round_up(m.lines, 16) * m.pitch, sizeof(float));
    for (int64_t at = 0; at < x.count; at++) {
        int64_t row = at / cols, column = at % cols;
        m.values[transposed ? column * m.pitch + row : row * m.pitch + column] =
            (float)tensor_value(x, at);
    }
    return m;
}

static void transform(matrix *m) {
    static const float signs[] = {1, 1, 1, -1, 1, -1, -1, -1, -1, -1, -1, 1, -1, 1, -1, -1};
    bool is_nvfp4 = m->how->format == NVFP4;
    float_tensor rounded = {&format_bf16, 1, &(uint32_t){0}};
    for (float *v = m->values; v < m->values + m->lines * m->pitch; v += 16) {
        for (int i = 0; is_nvfp4 && i < 16; i++)
            v[i] *= signs[i];
        for (int stride = 1; stride < 16; stride *= 2) {
            float old[16];
            memcpy(old, v, sizeof old);
            for (int i = 0; i < 16; i++)
                v[i] = old[i & ~stride] + (i & stride ? -old[i] : old[i | stride]);
        }
        for (int i = 0; i < 16; i++) {
            v[i] *= 0.25F;
            tensor_set(rounded, 0, v[i]);
            v[i] = is_nvfp4 ? (float)tensor_value(rounded, 0) : v[i];
        }
    }
}

static float amax_of(const matrix *m) {
    float amax = 0;
    for (int64_t at = 0; at < m->lines * m->pitch; at++)
        amax = fabsf(m->values[at]) > amax ? fabsf(m->values[at]) : amax;
    return amax;
}

/* Infinite if there is a NaN. */
static float block_amax(const matrix *m, int64_t line, int64_t start, int span) {
    int height = m->how->block_2d ? 16 : 1;
    float amax = 0;
    for (int i = 0; i < height * span; i++) {
        float v = m->values[(line - line % height + i / span) * m->pitch + start + i % span];
        amax = isnan(v) ? INFINITY : fmaxf(amax, fabsf(v));
    }
    return amax;
}

static int mx_byte(const quantizing *how, float amax) {
    int type = type_of(how), byte = 0;
    if (how->round == ROUND_UP) {
        while (ldexp(1, byte - 127) < amax * (1 / largest_of(type)))
            byte++;
        return byte;
    }
    if (amax == 0)
        return how->round == ROUND_EVEN ? 127 : 0;
    double half_step = ldexp(1, ilogbf(amax) - narrow_types[type].mantissa_bits - 1);
    byte = ilogb(amax + (how->round == ROUND_EVEN) * half_step) + 127 - ilogbf(largest_of(type));
    return byte > 0 ? byte : 0;
}

/* Gives the scale byte, and what to multiply the elements by: 0 if they are not all finite. */
static int scale_block(const quantizing *how, float amax, float scale, float *gain) {
    *gain = how->format == FP8 ? scale : 0;
    if (how->format == FP8 || isinf(amax))
        return how->format == NVFP4 ? 0x7f : 0xff;
    if (how->format != NVFP4) {
        *gain = ldexpf(1, 127 - mx_byte(how, amax));
        return mx_byte(how, amax);
    }
    int byte = narrow_code(E4M3, amax * (scale * (1.0F / 6)));
    *gain = fminf(1 / (narrow_value(E4M3, byte) * (1 / scale)), FLT_MAX);
    return byte;
}

static uint8_t *new_output(kg_arena *arena, quantized *out, int which, int64_t bytes) {
    out->bytes[which] = (size_t)bytes;
    return out->data[which] = new_zeros(arena, bytes, 1);
}

static void add_result(kg_arena *arena, const matrix *m, float scale, int first, quantized *out) {
    const quantizing *how = m->how;
    int type = type_of(how), in_byte = type == E2M1 ? 2 : 1, span = how->format == NVFP4 ? 16 : 32;
    bool shuffles_codes = first == Q ? how->shuffle_q : how->shuffle_qt;
    int64_t width = round_up(m->length, in_byte) / in_byte;
    int64_t blocks = round_up(round_up(m->length, span) / span, how->shuffle_scales ? 8 : 1);
    uint8_t *codes = new_output(arena, out, first, m->lines * width);
    uint8_t *scales = new_output(arena, out, first + Q_SCALE,
                                 round_up(m->lines, how->shuffle_scales ? 256 : 1) * blocks);
    for (int64_t r = 0; r < m->lines; r++) {
        for (int64_t b = 0; b * span < m->length; b++) {
            float gain;
            int64_t shuffled = r / 32 * 32 * blocks + b / 8 * 256 + b % 4 * 64 + r % 16 * 4 +
                               b / 4 % 2 * 2 + r / 16 % 2;
            scales[how->shuffle_scales ? shuffled : r * blocks + b] =
                (uint8_t)scale_block(how, block_amax(m, r, b * span, span), scale, &gain);
            for (int64_t i = b * span; gain > 0 && i < (b + 1) * span && i < m->length; i++) {
                int64_t c = i / in_byte;
                shuffled = r / 16 * 16 * width + c / 16 * 256 + r % 16 * 16 + c % 16;
                codes[shuffles_codes ? shuffled : r * width + c] |=
                    narrow_code(type, m->values[r * m->pitch + i] * gain) << i % in_byte * 4;
            }
        }
    }
    if (how->format == FP8)
        out->bytes[first + Q_SCALE] = 0;
}

quantized quantize_on_host(kg_arena *arena, const quantizing *how, float_tensor x, int64_t cols,
                           float scale) {
    quantized out = {0};
    bool has_amax = how->format == FP8 || how->format == NVFP4;
    for (int first = Q; first <= QT; first += QT - Q) {
        matrix m = lines_of(arena, how, x, cols, first == QT);
        if (has_amax)
            memcpy(new_output(arena, &out, AMAX, 4), &(float){amax_of(&m)}, 4);
        if (!(first == Q ? how->rowwise : how->colwise))
            continue;
        if (how->hadamard && (how->format == MXFP4 || first == QT))
            transform(&m);
        float amax = amax_of(&m), target = how->format == NVFP4 ? 2688 : largest_of(how->elem);
        if (!how->is_delayed)
            scale = amax == 0 || isinf(amax) ? 1 : fminf(target / amax, FLT_MAX);
        if (has_amax)
            memcpy(new_output(arena, &out, first + Q_FACTOR, 4), &(float){1 / scale}, 4);
        add_result(arena, &m, scale, first, &out);
    }
    return out;
}
