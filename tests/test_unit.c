/* Generated source: its macros, its hash, and its check of the kernel's signature. */
#include <string.h>

#include "backend/compiler.h"
#include "tests/support/manifests.h"

static const char sections[] =
    "options: {dtype: {values: [f32, f16], default: f16}}\n"
    "params: {tile: [8, 16], bias: [-3], path: [slow, fast], idle: [1, 2]}\n"
    "constants: {big: n > 100, share: 8 / (idle - 1)}";

static const char source[] = "DTYPE_T TILE BIAS PATH PATH_FAST BIG N IDLER MY_IDLE";

static void stub_defines_the_macros_that_the_source_names(void **state) {
    (void)state;
    static const char *const lines[] = {"#define KGEN_WAVE 64\n",      "#define KGEN_THREADS 32\n",
                                        "#define DTYPE_T kgen::f16\n", "#define TILE 16\n",
                                        "#define BIAS (-3)\n",         "#define BIG 1\n",
                                        "#include \"k.cu\"\n"};
    static const char *const absent[] = {"#define N ", "#define DTYPE ", "IDLE", "PATH_SLOW",
                                         "SHARE"};
    kg_template *t = template_with(sections, source);
    kg_unit unit;
    assert_ok(generate_unit(t, "cpu64", "n=101", "tile=16", &unit));
    for (int i = 0; i < KG_COUNT(lines); i++)
        assert_contains(unit.files[0].text.data, lines[i]);
    for (int i = 0; i < KG_COUNT(absent); i++)
        assert_null(strstr(unit.files[0].text.data, absent[i]));
    kg_template_free(t);
}

static const char *hash_of(const char *text, const char *arch, const char *arguments,
                           const char *params) {
    kg_template *t = template_with(sections, text); /* in a new folder each time */
    kg_unit unit;
    assert_ok(generate_unit(t, arch, arguments, params, &unit));
    for (int i = 0; i < unit.file_count; i++)
        assert_null(strstr(unit.files[i].text.data, t->folder));
    kg_template_free(t);
    return text_of("%s", unit.hash.hex);
}

static void hash_follows_what_the_compiler_sees_and_no_path(void **state) {
    (void)state;
    const char *hash = hash_of(source, "sm_80", "n=1", "");
    assert_string_equal(hash, hash_of(source, "sm_80", "n=100", "idle=2"));
    assert_string_not_equal(hash, hash_of(source, "sm_80", "n=101", ""));
    assert_string_not_equal(hash, hash_of(source, "sm_80", "n=1 dtype=f32", ""));
    assert_string_not_equal(hash, hash_of(source, "sm_80", "n=1", "path=fast"));
    assert_string_not_equal(hash, hash_of(source, "sm_90", "n=1", ""));
    assert_string_not_equal(hash, hash_of(text_of("%s;", source), "sm_80", "n=1", ""));
}

static void macro_without_one_clear_value_is_refused(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"params: {path: [slow, fast], path_fast: [7]}", "PATH_FAST", "give the macro PATH_FAST"},
        {"params: {acc: [f32], acc_t: [7]}", "ACC_T", "give the macro ACC_T"},
        {"constants: {kgen_wave: 7}", "KGEN_WAVE", "give the macro KGEN_WAVE"},
        {sections, "SHARE", "division by zero"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        kg_template *t = template_with(cases[i][0], cases[i][1]);
        kg_unit unit;
        assert_fails(generate_unit(t, "cpu", "n=1", NULL, &unit), KGEN_ERROR_INVALID, cases[i][2]);
        kg_template_free(t);
    }
}

static kgen_status compile(const char *manifest_sections, const char *text) {
    kg_template *t = template_with(manifest_sections, text);
    kg_unit unit;
    kg_bytes binary;
    assert_ok(generate_unit(t, "cpu", "n=1", NULL, &unit));
    kgen_status status = kg_clang_host.compile(&test_arena, &unit, target_named("cpu"), &binary);
    kg_template_free(t);
    return status;
}

static void words_compare_by_macro(void **state) {
    (void)state;
    assert_ok(compile(sections, "static_assert(PATH == PATH_SLOW && PATH != PATH_FAST);\n"
                                "static_assert(DTYPE == DTYPE_F16 && sizeof(DTYPE_T) == 2);\n"
                                "static_assert(1-BIAS == 4);\n"
                                "KGEN_KERNEL run(float *y) {}"));
}

static void prose_and_line_breaks_stay_out_of_the_code(void **state) {
    (void)state;
    assert_ok(compile("summary: \"*/ \\n#error summary\"\n"
                      "params: {tile: {values: [1], help: \"\\n#error help %n\"}}\n"
                      "constraints: [{require: tile, message: \"\\n#error message\"}]\n"
                      "stages: [{entry: run, grid: 1, block: 1, args: [\"n\\r\\n%\\ttile\"]}]",
                      "KGEN_KERNEL run(int n) { static_assert(TILE == 1); }"));
}

static void signature_must_match_the_arguments(void **state) {
    (void)state;
    static const char passing[] =
        "scalars: {eps: {}}\n"
        "stages: [{entry: run, grid: 1, block: 1, args: [y, n, {i64: n + 1}, eps]}]";
    static const char *const cases[][2] = {
        {"float *, int, long long", "passes 4 arguments to run"},
        {"long, int, long, float", "'y' as pointer to parameter 1 of run"},
        {"float *, long, long, float", "'n' as int32 to parameter 2"},
        {"float *, int, int, float", "'n + 1' as int64 to parameter 3"},
        {"float *, int, long, double", "'eps' as float32 to parameter 4"},
    };
    assert_ok(
        compile(passing, "KGEN_KERNEL run(float *__restrict__, unsigned, const long, float) {}"));
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(compile(passing, text_of("KGEN_KERNEL run(%s) {}", cases[i][0])),
                     KGEN_ERROR_COMPILE, cases[i][1]);
}

static void compile_error_gives_the_line_in_the_users_file(void **state) {
    (void)state;
    assert_fails(compile("", "\r\n\r\nKGEN_KERNEL run(float *y) { oops; }"), KGEN_ERROR_COMPILE,
                 "k.cu:3:");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stub_defines_the_macros_that_the_source_names),
        cmocka_unit_test(hash_follows_what_the_compiler_sees_and_no_path),
        cmocka_unit_test(macro_without_one_clear_value_is_refused),
        cmocka_unit_test(words_compare_by_macro),
        cmocka_unit_test(prose_and_line_breaks_stay_out_of_the_code),
        cmocka_unit_test(signature_must_match_the_arguments),
        cmocka_unit_test(compile_error_gives_the_line_in_the_users_file),
    };
    return run_test_group(tests);
}
