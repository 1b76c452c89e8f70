/* The results of `quantize`, worked out on the host. */
#pragma once

#include "tests/support/float_tensor.h"
#include "tests/support/narrow_type.h"

typedef enum { FP8, MXFP8, MXFP4, NVFP4 } quantized_format;
typedef enum { ROUND_FLOOR, ROUND_UP, ROUND_EVEN } scale_round;

/* The template's options. What a format lacks stays at zero. */
typedef struct {
    quantized_format format;
    int elem;
    scale_round round;
    bool rowwise, colwise, is_delayed, hadamard, block_2d;
    bool shuffle_scales, shuffle_q, shuffle_qt;
} quantizing;

/* The outputs, in the template's order. */
enum { Q, Q_SCALE, Q_FACTOR, QT, QT_SCALE, QT_FACTOR, AMAX, QUANTIZED_OUTPUTS };

/* An absent output has no bytes. */
typedef struct {
    uint8_t *data[QUANTIZED_OUTPUTS];
    size_t bytes[QUANTIZED_OUTPUTS];
} quantized;

const char *quantizing_options(const quantizing *how);

/* `scale` counts only with delayed scaling. */
quantized quantize_on_host(kg_arena *arena, const quantizing *how, float_tensor x, int64_t cols,
                           float scale);
