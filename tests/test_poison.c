/* An element that a variant leaves unwritten never passes, whatever its right value is. */
#include <string.h>

#include "base/random.h"
#include "templates/kgen/faults.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/test_templates.h"
#include "tuner/buffer.h"
#include "tuner/elements.h"
#include "tuner/probe.h"

/* The CPU target's memory is the host's, so these tests pass it ordinary arrays. */
static uint64_t count_faults(kg_session *s, void *got, void *expected, const kg_layout *layout,
                             const kg_comparison *comparison) {
    kgen_faults faults = {0};
    assert_ok(kg_probe_compare(s, got, expected, layout, comparison, &faults));
    assert_ok(kg_session_finish(s));
    return faults.count;
}

static const kg_dtype *dtype_named(const char *name) {
    const kg_dtype *dtype = kg_dtypes;
    while (strcmp(dtype->name, name) != 0)
        dtype++;
    return dtype;
}

static kg_layout vector_of(const kg_dtype *dtype, size_t count) {
    return (kg_layout){
        true, false, dtype, {(int64_t)count}, 1, count, .bytes = count * (size_t)dtype->bytes};
}

static void every_unwritten_element_fails_for_every_dtype_and_comparison(void **state) {
    (void)state;
    enum { COUNT = 1024 };
    /* The loosest leave only the far end of an 8-bit range, or a NaN, as wrong. */
    static const kg_comparison comparisons[] = {{KG_COMPARE_BITS, 0, 0},
                                                {KG_COMPARE_CLOSE, 0, 0},
                                                {KG_COMPARE_CLOSE, 0.1, 3},
                                                {KG_COMPARE_CLOSE, 0, 127},
                                                {KG_COMPARE_CLOSE, 1e38, 1e38}};
    static uint64_t got[COUNT], expected[COUNT];
    kg_session s;
    uint64_t random = 1;
    assert_ok(kg_session_open(SCALE, "cpu", NULL, &s));
    for (const kg_dtype *dtype = kg_dtypes; dtype < kg_dtypes + KG_DTYPE_COUNT; dtype++) {
        kg_layout layout = vector_of(dtype, COUNT);
        /* Every repeated byte, so both poisons, zero and NaNs; then random bits. */
        for (size_t i = 0; i < layout.bytes; i++) {
            size_t element = i / (size_t)dtype->bytes;
            ((uint8_t *)expected)[i] = (uint8_t)(element < 256 ? element : kg_random(&random));
        }
        for (int c = 0; c < KG_COUNT(comparisons) - !dtype->is_float; c++)
            for (int round = 0; round < 2; round++) {
                assert_int_equal(count_faults(&s, expected, expected, &layout, &comparisons[c]), 0);
                memset(got, kg_poison_byte(round), sizeof got);
                assert_true(count_faults(&s, got, expected, &layout, &comparisons[c]) < COUNT);
                assert_ok(kg_probe_spoil(&s, got, expected, &layout, &comparisons[c]));
                assert_int_equal(count_faults(&s, got, expected, &layout, &comparisons[c]), COUNT);
            }
    }

    kg_layout one = vector_of(dtype_named("i64"), 1);
    assert_int_equal(
        count_faults(&s, &(int64_t){INT64_MAX}, &(int64_t){INT64_MAX - 1}, &one, &comparisons[1]),
        1);
    kg_session_close(&s);
}

static void variants_that_lean_on_what_the_output_held_are_rejected(void **state) {
    (void)state;
    const char *folder = template_folder(
        manifest_with("tensors: {y: {dtype: i8, shape: [2, n], role: out}}\n"
                      "params: {flaw: [none, skips, takes_max]}\n"
                      "stages: [{entry: run, grid: 1, block: 1, args: [y, flaw == skips, flaw == "
                      "takes_max]}]\n"
                      "reference:\n"
                      "  stages: [{entry: run, grid: 1, block: 1, args: [y, 0, 0]}]\n"
                      "  compare: {y: {absolute: 1}}"),
        "KGEN_KERNEL run(kgen::i8 *y, int skips, int takes_max) {\n"
        "    y[0] = takes_max && y[0] > 5 ? y[0] : 5;\n"
        "    if (!skips)\n"
        "        y[1] = -1;\n"
        "}\n");
    ran checked = exits_with(1, shell("kgen check %s n=1 --arch cpu --json", folder));
    assert_string_equal(printed(checked, "passed"), "1");
    assert_contains(checked.err, "element 1 at [1, 0]: it is 127, not -1");
    assert_contains(checked.err, "element 0 at [0, 0]: it is 127, not 5");
}

static void a_reference_that_leaves_an_element_unwritten_is_named(void **state) {
    (void)state;
    const char *folder =
        template_folder(manifest_with("tensors: {y: {dtype: f16, shape: [n], role: out}}\n"
                                      "reference:\n"
                                      "  stages: [{entry: run, grid: 1, block: 32, args: [y]}]\n"
                                      "  compare: {y: {relative: 1e-3}}"),
                        "KGEN_KERNEL run(kgen::f16 *y) {}\n");
    assert_contains(exits_with(1, shell("kgen check %s n=1 --arch cpu", folder)).err,
                    "the reference seems not to write it");
}

static void elements_are_shown_exactly(void **state) {
    (void)state;
    static const struct {
        const char *dtype;
        uint64_t bits;
        const char *text;
    } cases[] = {{"f16", 0xc100, "-2.5"},          {"f16", 0x0001, "5.9605e-08"},
                 {"f16", 0x7c00, "inf"},           {"bf16", 0x3f81, "1.008"},
                 {"bf16", 0x7fff, "nan"},          {"f32", 0x3dcccccd, "0.100000001"},
                 {"f64", 0x4008000000000000, "3"}, {"i8", 0x80, "-128"},
                 {"u16", 0xffff, "65535"},         {"i64", INT64_MAX, "9223372036854775807"}};
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_string_equal(kg_element_format(dtype_named(cases[i].dtype), &cases[i].bits).text,
                            cases[i].text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_unwritten_element_fails_for_every_dtype_and_comparison),
        cmocka_unit_test(variants_that_lean_on_what_the_output_held_are_rejected),
        cmocka_unit_test(a_reference_that_leaves_an_element_unwritten_is_named),
        cmocka_unit_test(elements_are_shown_exactly),
    };
    return run_test_group(tests);
}
