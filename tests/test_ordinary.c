/* What the generator reads and changes in source that was written for nvcc. */
#include <string.h>

#include "base/random.h"
#include "gen/host_code.h"
#include "gen/ordinary.h"
#include "tests/support/manifests.h"

/* With each run of blanks as one. */
static const char *without_host_code(const char *source) {
    char *text = text_of("%s", source), *end = text;
    kg_blank_host_code(text);
    for (const char *at = text; *at; at++)
        if (*at != ' ' || (end > text && end[-1] != ' '))
            *end++ = *at;
    *end = '\0';
    return text;
}

static void launchers_and_their_callers_are_blanked(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"int a; void go() { k<<<1, 1>>>(\"}\"); } int b;", "int a; int b;"},
        {"namespace n { extern \"C\" { void go(cudaStream_t s = {}); int b; } }",
         "namespace n { extern \"C\" { int b; } }"},
        {"template <class T> void go() { k<T><<<1, 1>>>(); } template void go<int>(); int b;",
         "int b;"},
        {"extern \"C\" int main() {\n#if A\n// }\n#endif\n}int b;", "\n#if A\n \n#endif\n int b;"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_string_equal(without_host_code(cases[i][0]), cases[i][1]);
}

static void device_code_is_kept(void **state) {
    (void)state;
    static const char *const sources[] = {
        "// k<<<1, 1>>>()\nINLINE int f() { return 1'000 /* cudaMalloc */; }",
        "#define CHECK(x) \\\ncudaError_t e = x;\nconstexpr int f(int main) { return main; }",
        "__global__ void k() { cudaStream_t s; }"};
    for (int i = 0; i < KG_COUNT(sources); i++)
        assert_string_equal(without_host_code(sources[i]), sources[i]);
}

static void any_text_keeps_its_lines_and_only_loses_characters(void **state) {
    (void)state;
    static const char *const parts[] = {"{",    "}",  "(",         ")",        ";",  "<<<", "\"",
                                        "'",    "\\", "\n",        "/*",       "*/", "//",  "#",
                                        "main", " ",  "namespace", "template", "<",  ">"};
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        const char *source = "";
        for (int i = 0; i < round % 24; i++)
            source = text_of("%s%s", source, parts[kg_random_below(&seed, KG_COUNT(parts))]);
        char *text = text_of("%s", source);
        kg_blank_host_code(text);
        for (size_t i = 0; i <= strlen(source); i++)
            assert_true(text[i] == source[i] || (text[i] == ' ' && !strchr("\n", source[i])));
        if (kg_declares_template_parameter((kg_bytes){source, strlen(source)}, "main"))
            assert_contains(source, "template");
    }
}

static const char *stub_of(const char *entry, const char *source) {
    kg_template *t = template_with(
        text_of("params: {tile: [8]}\nstages: [{entry: \"%s\", grid: 1, block: 1, args: [y]}]",
                entry),
        source);
    kg_unit unit;
    assert_ok(generate_unit(t, "cpu", "n=1", NULL, &unit));
    kg_template_free(t);
    return unit.files[0].text.data;
}

static void macro_waits_for_a_template_parameter_of_its_name(void **state) {
    (void)state;
    assert_contains(stub_of("f<TILE>", "template <class T, int TILE = 4> __global__ void f() {}"),
                    "#include \"k.cu\"\n\n#define TILE 8\n");
    assert_contains(stub_of("f<>", "template <int N = TILE> __global__ void f() {}"),
                    "#define TILE 8\n#include \"k.cu\"");
    assert_contains(stub_of("f<1>", "template <int N> __global__ void f() { return N > TILE; }"),
                    "#define TILE 8\n#include \"k.cu\"");
}

static void kernel_in_kgens_words_gets_no_more_headers(void **state) {
    (void)state;
    assert_null(strstr(stub_of("f", "KGEN_KERNEL f(float *y) {}"), KG_CUDA_FOLDER));
    assert_null(strstr(stub_of("f", "__global__ void f(float *y) {}"), "half"));
}

static void entry_holds_only_a_name(void **state) {
    (void)state;
    static const char *const entries[] = {"f<1", "f<1>()", "f<1>; int g<2>", "f<(1)>", "a::b c"};
    for (int i = 0; i < KG_COUNT(entries); i++) {
        kg_template *t;
        const char *manifest = manifest_with(
            text_of("stages: [{entry: '%s', grid: 1, block: 1, args: []}]", entries[i]));
        assert_fails(kg_template_load(template_folder(manifest, ""), &t), KGEN_ERROR_INVALID,
                     "is not an entry");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launchers_and_their_callers_are_blanked),
        cmocka_unit_test(device_code_is_kept),
        cmocka_unit_test(any_text_keeps_its_lines_and_only_loses_characters),
        cmocka_unit_test(macro_waits_for_a_template_parameter_of_its_name),
        cmocka_unit_test(kernel_in_kgens_words_gets_no_more_headers),
        cmocka_unit_test(entry_holds_only_a_name),
    };
    return run_test_group(tests);
}
