/* What a sound manifest is read as, however it was saved. */
#include <ctype.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/manifests.h"

static const char manifest[] = "name: scale\n"
                               "summary: >\n"
                               "  Two\n"
                               "  lines.\n"
                               "source: k.cu\n"
                               "options:\n"
                               "  dtype: {values: [f32, bf16], default: bf16}\n"
                               "dims:\n"
                               "  n:\n"
                               "scalars:\n"
                               "  gain: {default: 0.5}\n"
                               "tensors:\n"
                               "  x: {dtype: dtype, shape: [n]}\n"
                               "  gain: {dtype: f32, shape: n, optional: true}\n"
                               "  y: {dtype: dtype, shape: [n], role: out}\n"
                               "params:\n"
                               "  block: [64, 128]\n"
                               "stages:\n"
                               "  - entry: run\n"
                               "    grid: ceil_div(n, block)\n"
                               "    block: block\n"
                               "    args: [x, gain, {f32: gain}, y, n, {i64: n}]\n"
                               "data:\n"
                               "  plain: {omit: [gain]}\n"
                               "  wide: {timed: true, fill: {x: {uniform: [-8, 8]}, gain: bits}}\n"
                               "reference:\n"
                               "  stages: [{entry: slow, grid: 1, block: 1, args: [x, y]}]\n"
                               "  compare: {y: {relative: 0.25}}\n"
                               "shapes:\n"
                               "  tune: [n=8 dtype=f32]\n";

static const char source[] = "KGEN_KERNEL run(DTYPE_T *x) {\n    x[BLOCK];\n}\n";

static void expect_meaning(const kg_template *t) {
    static const kg_arg_kind kinds[] = {KG_ARG_POINTER, KG_ARG_POINTER, KG_ARG_SCALAR,
                                        KG_ARG_POINTER, KG_ARG_I32,     KG_ARG_I64};
    assert_int_equal(t->stages.items[0].arg_count, KG_COUNT(kinds));
    for (int i = 0; i < KG_COUNT(kinds); i++)
        assert_int_equal(t->stages.items[0].args[i].kind, kinds[i]);
    assert_int_equal(t->tensors[0].role, KG_ROLE_IN);
    assert_int_equal(t->tensors[2].role, KG_ROLE_OUT);
    assert_true(t->tensors[2].comparison.relative == 0.25);
    assert_true(t->datasets[0].omit[1] && !t->datasets[0].timed && t->datasets[1].timed);
    assert_int_equal(t->datasets[0].fills[0].kind, KG_FILL_NORMAL);
    assert_int_equal(t->datasets[1].fills[1].kind, KG_FILL_BITS);
    kg_fill wide = t->datasets[1].fills[0];
    assert_true(wide.kind == KG_FILL_UNIFORM && wide.a == -8 && wide.b == 8);
    assert_int_equal(t->tune_shapes.count, 1);

    kg_unit unit;
    assert_ok(generate_unit(t, "cpu", "n=3", NULL, &unit));
    assert_contains(unit.files[0].text.data, "#define DTYPE_T kgen::bf16\n#define BLOCK 64\n");
}

static void sections_are_read(void **state) {
    (void)state;
    kg_template *t = template_in(template_folder(manifest, source));
    expect_meaning(t);
    assert_string_equal(t->name, "scale");
    assert_string_equal(t->summary, "Two lines.");
    kg_template_free(t);
}

static const char *saved_with(const char *text, const char *start, const char *line_end) {
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        start = text_of("%s%.*s%s", start, (int)(end - text), text, line_end);
    return start;
}

static void layout_changes_neither_meaning_nor_hash(void **state) {
    (void)state;
    const char *bom = "\xEF\xBB\xBF";
    const char *const saves[][2] = {
        {saved_with(manifest, bom, "\n"), saved_with(source, bom, "\n")},
        {saved_with(manifest, bom, "\r\n"), saved_with(source, bom, "\r\n")},
        {text_of("\n\n# A comment\n---\n%s\n  \n\n", manifest), source},
        {text_of("%.*s", (int)strlen(manifest) - 1, manifest),
         text_of("%.*s", (int)strlen(source) - 1, source)},
    };
    kg_template *clean = template_in(template_folder(manifest, source));
    for (int i = 0; i < KG_COUNT(saves); i++) {
        kg_template *t = template_in(template_folder(saves[i][0], saves[i][1]));
        expect_meaning(t);
        assert_string_equal(t->hash.hex, clean->hash.hex);
        kg_template_free(t);
    }
    kg_template_free(clean);
}

static void letter_case_and_blank_lines_do_not_matter(void **state) {
    (void)state;
    char *loud = text_of("%s", saved_with(manifest, "", "  \n\n"));
    for (char *c = loud; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    const char *folder = template_folder(loud, "");
    add_template_file(folder, "K.CU", source);
    kg_template *t = template_in(folder);
    expect_meaning(t);
    kg_template_free(t);
}

static void hash_follows_the_manifest_and_the_sources(void **state) {
    (void)state;
    kg_template *ts[] = {template_with("let: {a: 1}", ""), template_with("let: {a: 2}", ""),
                         template_with("let: {a: 1}", "int a;")};
    assert_string_not_equal(ts[0]->hash.hex, ts[1]->hash.hex);
    assert_string_not_equal(ts[0]->hash.hex, ts[2]->hash.hex);
    for (int i = 0; i < KG_COUNT(ts); i++)
        kg_template_free(ts[i]);
}

static void without_data_one_random_set_is_timed(void **state) {
    (void)state;
    kg_template *t = template_with("", "");
    assert_int_equal(t->dataset_count, 1);
    assert_string_equal(t->datasets[0].name, "random");
    assert_true(t->datasets[0].timed);
    kg_template_free(t);
}

static void every_builtin_loads_under_its_name(void **state) {
    (void)state;
    assert_non_null(kg_builtin_names[0]);
    for (const char *const *name = kg_builtin_names; *name; name++) {
        kg_template *t = template_in(*name);
        assert_string_equal(t->name, *name);
        kg_template_free(t);
    }
}

static void typing_errors_load_or_are_located(void **state) {
    (void)state;
    static const char typed[] = " \n:,-[]{}()#!?\"'0x\xff";
    const char *folder = template_folder(manifest, source);
    uint64_t random = 1;
    int refused = 0;
    for (int round = 0; round < 1000; round++) {
        int at = kg_random_below(&random, (int)strlen(manifest) - 8);
        int dropped = kg_random_below(&random, 8);
        char key = typed[kg_random_below(&random, (int)strlen(typed))];
        add_template_file(folder, KG_MANIFEST_NAME,
                          text_of("%.*s%c%s", at, manifest, key, manifest + at + dropped));
        kg_template *t = NULL;
        kgen_status status = kg_template_load(folder, &t);
        kg_template_free(t);
        if (status != KGEN_OK) {
            assert_fails(status, KGEN_ERROR_INVALID, "kernel.yaml:");
            refused++;
        }
    }
    assert_in_range(refused, 500, 999);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sections_are_read),
        cmocka_unit_test(layout_changes_neither_meaning_nor_hash),
        cmocka_unit_test(letter_case_and_blank_lines_do_not_matter),
        cmocka_unit_test(hash_follows_the_manifest_and_the_sources),
        cmocka_unit_test(without_data_one_random_set_is_timed),
        cmocka_unit_test(every_builtin_loads_under_its_name),
        cmocka_unit_test(typing_errors_load_or_are_located),
    };
    return run_test_group(tests);
}
