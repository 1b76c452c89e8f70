/* Tensors of f32, f16 or bf16 in host memory, with arithmetic that shares nothing with kernels'. */
#pragma once

#include <stdbool.h>

#include "tests/support/support.h"

typedef struct {
    const char *name;
    int bytes, mantissa_bits, bias;
} float_format;

extern const float_format format_f32, format_f16, format_bf16;

typedef struct {
    const float_format *format;
    int64_t count;
    void *data;
} float_tensor;

/* Random bits between guards, `offset` elements past an aligned address. */
float_tensor tensor_of_random_bits(kg_arena *arena, const float_format *format, int64_t count,
                                   int offset, uint64_t *seed);
float_tensor tensor_copy(kg_arena *arena, float_tensor tensor);
void assert_guards_are_whole(float_tensor tensor);

uint32_t tensor_bits(float_tensor tensor, int64_t at);
double tensor_value(float_tensor tensor, int64_t at);
void tensor_set(float_tensor tensor, int64_t at, double value);

/* Whether the element is the rounding, to f32 and then to its format, of a number within `error`
 * of `exact`. A NaN matches a NaN. */
bool tensor_holds(float_tensor tensor, int64_t at, double exact, double error);
