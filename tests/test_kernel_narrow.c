/* The software conversions to FP8 and FP4 on every 16-bit input. `cpu` runs those of NVIDIA GPUs,
 * and `cpu64` those of AMD. */
#include <math.h>

#include "base/random.h"
#include "tests/support/float_tensor.h"
#include "tests/support/narrow_type.h"

enum { COUNT = 1 << 16, UNSCALED = 127 };

static uint8_t fp8[E2M1][COUNT], fp4[COUNT / 2];

static void convert(kgen_kernel *kernel, float_tensor x, int exponent) {
    kgen_plan *plan;
    assert_ok(kgen_plan_open(kernel, (int64_t[]){COUNT / 8, exponent}, 2, &plan));
    assert_ok(kgen_launch(plan, &(kgen_call){(void *[]){x.data, fp8, fp4}, .tensor_count = 3}));
    kgen_plan_close(plan);
}

static void assert_code(int type, double value, int code) {
    if (code != narrow_code(type, value))
        fail_msg("%a as %s gives %#x, not %#x", value, narrow_types[type].name, code,
                 narrow_code(type, value));
}

/* A float has these 16 bits on top and `low_bits` below. Neighbours differ in size and sign. */
static float_tensor every_input(const float_format *format, uint32_t low_bits) {
    float_tensor x = tensor_of_random_bits(&test_arena, format, COUNT, 0, &(uint64_t){0});
    for (uint32_t i = 0; i < COUNT; i++) {
        uint16_t bits = (uint16_t)(i * 40503);
        if (format->bytes == 2)
            ((uint16_t *)x.data)[i] = bits;
        else
            ((uint32_t *)x.data)[i] = (uint32_t)bits << 16 | low_bits;
    }
    return x;
}

static void assert_converts(kgen_kernel *kernel, float_tensor x) {
    convert(kernel, x, UNSCALED);
    for (int i = 0; i < COUNT; i++) {
        double value = tensor_value(x, i);
        for (int type = 0; type < E2M1; type++)
            assert_code(type, value, fp8[type][i]);
        if (isnan(value)) /* which FP4 lacks */
            tensor_set(x, i, 0);
    }
    static const int exponents[] = {0, 1, 2, 103, UNSCALED, 140, 251, 252, 253};
    for (const int *e = exponents; e < exponents + KG_COUNT(exponents); e++) {
        convert(kernel, x, *e);
        for (int i = 0; i < COUNT; i++)
            assert_code(E2M1, ldexp(tensor_value(x, i), UNSCALED - *e),
                        fp4[i / 2] >> i % 2 * 4 & 15);
    }
}

static void assert_both_targets_convert(const float_format *format) {
    static const uint32_t low_bits[] = {0, 1, 0x8000, 0xffff};
    static const char *const devices[] = {"cpu", "cpu64"};
    kgen_store *store;
    assert_ok(kgen_store_open(&store));
    for (int i = 0; i < KG_COUNT(devices); i++) {
        kgen_kernel *kernel;
        assert_ok(kgen_kernel_open(store, "tests/support/narrow", text_of("dtype=%s", format->name),
                                   devices[i], &kernel));
        for (int j = 0; j < (format->bytes == 2 ? 1 : KG_COUNT(low_bits)); j++)
            assert_converts(kernel, every_input(format, low_bits[j]));
        kgen_kernel_close(kernel);
    }
    kgen_store_close(store);
}

static void the_tables_hold_the_published_values(void **state) {
    (void)state;
    static const float largest[] = {448, 57344, 240, 57344, 6},
                       e2m1[] = {0, 0.5F, 1, 1.5F, 2, 3, 4};
    for (int type = 0; type < NARROW_TYPES; type++)
        assert_true(narrow_value(type, narrow_types[type].last_code) == largest[type]);
    for (int code = 0; code < KG_COUNT(e2m1); code++)
        assert_true(narrow_value(E2M1, code) == e2m1[code]);
}

static void every_bf16_gets_its_code(void **state) {
    (void)state;
    assert_both_targets_convert(&format_bf16);
}

static void every_f16_gets_its_code(void **state) {
    (void)state;
    assert_both_targets_convert(&format_f16);
}

static void floats_on_and_beside_every_tie_get_their_codes(void **state) {
    (void)state;
    assert_both_targets_convert(&format_f32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tables_hold_the_published_values),
        cmocka_unit_test(every_bf16_gets_its_code),
        cmocka_unit_test(every_f16_gets_its_code),
        cmocka_unit_test(floats_on_and_beside_every_tie_get_their_codes),
    };
    return run_test_group(tests);
}
