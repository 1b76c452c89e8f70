#include "tuner/elements.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *dtype;
    int fraction_bits, digits;
    double relative; /* a few roundings for the narrow ones; another order of sums for the wide */
} float_format;

static const float_format float_formats[] = {
    {"f16", 10, 5, 2e-3}, {"bf16", 7, 4, 1.6e-2}, {"f32", 23, 9, 1e-4}, {"f64", 52, 17, 1e-10}};

static const float_format *format_of(const kg_dtype *dtype) {
    const float_format *format = float_formats;
    while (strcmp(format->dtype, dtype->name) != 0)
        format++;
    return format;
}

static uint64_t bits_of(const kg_dtype *dtype, const void *element) {
    uint64_t bits = 0;
    memcpy(&bits, element, (size_t)dtype->bytes);
    return bits;
}

static double float_value(const kg_dtype *dtype, int fraction_bits, const void *element) {
    int sign_bit = 8 * dtype->bytes - 1, top = (1 << (sign_bit - fraction_bits)) - 1;
    uint64_t bits = bits_of(dtype, element), one = UINT64_C(1) << fraction_bits;
    int exponent = (int)(bits >> fraction_bits) & top;
    uint64_t fraction = bits & (one - 1);
    double size = exponent == top ? (fraction ? NAN : INFINITY)
                  : exponent == 0
                      ? ldexp((double)fraction, 1 - top / 2 - fraction_bits)
                      : ldexp((double)(one + fraction), exponent - top / 2 - fraction_bits);
    return bits >> sign_bit ? -size : size;
}

kg_element_text kg_element_format(const kg_dtype *dtype, const void *element) {
    kg_element_text out;
    int unused_bits = 64 - 8 * dtype->bytes;
    if (dtype->is_float)
        sprintf(out.text, "%.*g", format_of(dtype)->digits,
                float_value(dtype, format_of(dtype)->fraction_bits, element));
    else if (*dtype->name == 'u')
        sprintf(out.text, "%" PRIu64, bits_of(dtype, element));
    else
        sprintf(out.text, "%" PRId64,
                (int64_t)(bits_of(dtype, element) << unused_bits) >> unused_bits);
    return out;
}

kg_element_text kg_element_position(const kg_layout *layout, int64_t index) {
    kg_element_text out;
    char *at = stpcpy(out.text, "[");
    int64_t stride = (int64_t)layout->count;
    for (int axis = 0; axis < layout->rank; axis++) {
        stride /= layout->shape[axis];
        at += sprintf(at, "%s%" PRId64, axis ? ", " : "", index / stride % layout->shape[axis]);
    }
    stpcpy(at, "]");
    return out;
}

kg_comparison kg_default_comparison(const kg_layout *layout, const void *expected) {
    const kg_dtype *dtype = layout->dtype;
    if (!dtype->is_float)
        return (kg_comparison){.mode = KG_COMPARE_BITS};
    const float_format *format = format_of(dtype);
    double sum = 0;
    for (size_t at = 0; at < layout->bytes; at += (size_t)dtype->bytes) {
        double value = float_value(dtype, format->fraction_bits, (const char *)expected + at);
        sum += isfinite(value) ? fabs(value) : 0;
    }
    double mean = layout->count ? sum / (double)layout->count : 0;
    return (kg_comparison){KG_COMPARE_CLOSE, format->relative, format->relative * fmin(1, mean)};
}
