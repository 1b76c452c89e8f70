#include "tests/support/float_tensor.h"

#include <math.h>
#include <string.h>

#include "base/random.h"

enum { GUARD_BYTES = 64, GUARD = 0x5a };

const float_format format_f32 = {"f32", 4, 23, 127}, format_f16 = {"f16", 2, 10, 15},
                   format_bf16 = {"bf16", 2, 7, 127};

static size_t bytes_of(float_tensor t) {
    return (size_t)t.count * (size_t)t.format->bytes;
}

static float_tensor allocate(kg_arena *arena, const float_format *format, int64_t count,
                             int offset) {
    float_tensor t = {format, count, NULL};
    size_t room = bytes_of(t) + (size_t)4 * GUARD_BYTES;
    char *memory = kg_arena_array(arena, room, 1);
    assert_non_null(memory);
    memset(memory, GUARD, room);
    t.data =
        memory + GUARD_BYTES + -(uintptr_t)memory % GUARD_BYTES + (size_t)offset * format->bytes;
    return t;
}

static void set_bits(float_tensor t, int64_t at, uint32_t bits) {
    if (t.format->bytes == 2)
        ((uint16_t *)t.data)[at] = (uint16_t)bits;
    else
        ((uint32_t *)t.data)[at] = bits;
}

float_tensor tensor_of_random_bits(kg_arena *arena, const float_format *format, int64_t count,
                                   int offset, uint64_t *seed) {
    float_tensor t = allocate(arena, format, count, offset);
    for (int64_t at = 0; at < count; at++)
        set_bits(t, at, (uint32_t)kg_random(seed));
    return t;
}

float_tensor tensor_copy(kg_arena *arena, float_tensor tensor) {
    float_tensor copy = allocate(arena, tensor.format, tensor.count, 0);
    memcpy(copy.data, tensor.data, bytes_of(tensor));
    return copy;
}

void assert_guards_are_whole(float_tensor tensor) {
    char guard[GUARD_BYTES];
    memset(guard, GUARD, sizeof guard);
    assert_memory_equal((char *)tensor.data - GUARD_BYTES, guard, GUARD_BYTES);
    assert_memory_equal((char *)tensor.data + bytes_of(tensor), guard, GUARD_BYTES);
}

uint32_t tensor_bits(float_tensor t, int64_t at) {
    return t.format->bytes == 2 ? ((uint16_t *)t.data)[at] : ((uint32_t *)t.data)[at];
}

static uint32_t sign_bit(const float_format *f) {
    return 1U << (8 * f->bytes - 1);
}

static uint32_t infinity_bits(const float_format *f) {
    return (uint32_t)(2 * f->bias + 1) << f->mantissa_bits;
}

static double decode(const float_format *f, uint32_t bits) {
    uint32_t magnitude = bits & ~sign_bit(f), one = 1U << f->mantissa_bits;
    int exponent = (int)(magnitude / one);
    double value = ldexp(exponent ? magnitude % one + one : 2 * magnitude,
                         exponent - f->bias - f->mantissa_bits);
    if (magnitude >= infinity_bits(f))
        value = magnitude == infinity_bits(f) ? INFINITY : NAN;
    return bits & sign_bit(f) ? -value : value;
}

static uint32_t encode(const float_format *f, double value) {
    uint32_t sign = signbit(value) ? sign_bit(f) : 0;
    if (!isfinite(value))
        return sign | (infinity_bits(f) + (isnan(value) ? 1 : 0));
    int exponent = (int)fmax(logb(value), 1 - f->bias);
    double magnitude = rint(ldexp(fabs(value), f->mantissa_bits - exponent)) +
                       ldexp(exponent + f->bias - 1, f->mantissa_bits);
    return sign | (uint32_t)fmin(magnitude, infinity_bits(f));
}

double tensor_value(float_tensor tensor, int64_t at) {
    return decode(tensor.format, tensor_bits(tensor, at));
}

void tensor_set(float_tensor tensor, int64_t at, double value) {
    set_bits(tensor, at, encode(tensor.format, value));
}

bool tensor_holds(float_tensor tensor, int64_t at, double exact, double error) {
    const float_format *f = tensor.format;
    double got = tensor_value(tensor, at);
    if (!isfinite(exact))
        return isnan(exact) ? isnan(got) : got == exact;
    return got >= decode(f, encode(f, (float)(exact - error))) &&
           got <= decode(f, encode(f, (float)(exact + error)));
}
