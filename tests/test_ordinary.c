/* What the generator reads and changes in source that was written for nvcc. */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "gen/host_code.h"
#include "gen/ordinary.h"
#include "tests/support/manifests.h"

static const char *rewritten(const char *source, void copy(const char *, FILE *)) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_non_null(out);
    copy(source, out);
    assert_int_equal(fclose(out), 0);
    const char *kept = text_of("%s", text);
    free(text);
    return kept;
}

/* With each run of blanks as one. */
static const char *without_host_code(const char *source) {
    char *text = text_of("%s", rewritten(source, kg_trap_host_code)), *end = text;
    for (const char *at = text; *at; at++)
        if (*at != ' ' || (end > text && end[-1] != ' '))
            *end++ = *at;
    *end = '\0';
    return text;
}

static void host_functions_lose_only_their_bodies(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"void go() { k<<<1, 1>>>(\"}\", R\"x(\n\"})x\"); } int go2(int go) { return go; }",
         "void go() { KGEN_HOST_BODY \n } int go2(int go) { return go; }"},
        {"namespace n { extern \"C\" { auto go(S s = {}) -> int { return cudaFree(s); } } }",
         "namespace n { extern \"C\" { auto go(S s = {}) -> int { KGEN_HOST_BODY } } }"},
        {"template <> struct S<int> { void go() const { k<<<1, 1>>>(); } int b; };",
         "template <> struct S<int> { void go() const { KGEN_HOST_BODY } int b; };"},
        {"int main() {\n#if A\nf(); // }\n#endif\n}",
         "int kgen_main() { KGEN_HOST_BODY \n#if A\n // }\n#endif\n}"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_string_equal(without_host_code(cases[i][0]), cases[i][1]);
}

static void device_code_and_what_is_unclear_are_kept(void **state) {
    (void)state;
    static const char *const sources[] = {
        "// k<<<1, 1>>>()\nINLINE int f() { return 1'000 /* cudaMalloc */; }",
        "#define CHECK(x) \\\ncudaError_t e = x;\nconstexpr int f(int main) { return main; }",
        "__global__ void k() { cudaStream_t s; }",
        "#if A\nvoid f() {\n#else\nvoid f(int) {\n#endif\ncudaFree(0); } struct S {}; }"};
    for (int i = 0; i < KG_COUNT(sources); i++)
        assert_string_equal(without_host_code(sources[i]), sources[i]);
}

static void only_extern_shared_arrays_are_dynamic(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"extern __shared__\nint s[][2],\nt[];",
         "extern __shared__\nint s[][2] KGEN_DYNAMIC_SHARED,\nt[] KGEN_DYNAMIC_SHARED;"},
        {"#define S extern __shared__ int s[]\nint t[];",
         "#define S extern __shared__ int s[] KGEN_DYNAMIC_SHARED\nint t[];"},
        {"extern \"C\" void f() { __shared__ int s[8]; }", NULL},
        {"/* not extern */ __shared__ int s[8];", NULL},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_string_equal(rewritten(cases[i][0], kg_mark_declarations),
                            cases[i][cases[i][1] != NULL]);
}

static int count_lines(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void any_text_keeps_its_lines(void **state) {
    (void)state;
    static const char *const parts[] = {"{",          "}",
                                        "f(){",       "(",
                                        ")",          ";",
                                        "<<<",        "\"",
                                        "R\"(",       "'",
                                        "\\",         "\n",
                                        "/*",         "*/",
                                        "//",         "\n#if ",
                                        "\n#endif",   "[]",
                                        "[",          " ",
                                        "int main()", "extern __shared__ "};
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        const char *source = "";
        for (int i = 0; i < round % 24; i++)
            source = text_of("%s%s", source, parts[kg_random_below(&seed, KG_COUNT(parts))]);
        const char *text = rewritten(rewritten(source, kg_trap_host_code), kg_mark_declarations);
        assert_int_equal(count_lines(text), count_lines(source));
        if (!strstr(text, "KGEN_"))
            assert_string_equal(text, source);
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

static void name_of_a_template_parameter_is_a_constant(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"template <class T, int TILE = 4> __global__ void f() {}", "constexpr auto TILE = 8;\n"},
        {"template <int N = TILE> __global__ void f() {}", "#define TILE 8\n"},
        {"template <int N> __global__ void f() { return N > TILE; }", "#define TILE 8\n"},
        {"// template <int TILE>\n#if TILE\n#endif", "#define TILE 8\n"},
        {"", "#define TILE 8\n"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_contains(stub_of("f<TILE>", cases[i][0]), cases[i][1]);
}

static kgen_status generate_with_macros(const char *source) {
    kg_template *t = template_with("options: {relu: {values: [false, true], default: false},\n"
                                   "          acc: {values: [f32, f64], default: f32}}\n"
                                   "params: {tile: [8]}\nconstants: {big: n > 9}",
                                   source);
    kg_unit unit;
    kgen_status status = generate_unit(t, "cpu", "n=1", NULL, &unit);
    kg_template_free(t);
    return status;
}

static void use_that_would_ignore_the_manifest_is_refused_at_its_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"template <bool RELU> int f();\n#if RELU", "the preprocessor cannot see"},
        {"#define B A\n#if B\n#define A RELU\ntemplate <bool RELU>", "the preprocessor cannot see"},
        {"template <bool RELU> int f();\nnamespace n { bool RELU = 0; }", "this hides"},
        {"template <class ACC_T> int f();\nnamespace n { typedef float ACC_T; }", "this hides"},
        {"\n#define ACC_T float", "this hides the manifest's ACC_T; put #ifndef ACC_T"},
        {"#ifndef OTHER\n# /**/ define \\\nTILE 8", "this hides the manifest's TILE"},
        {"#ifndef TILE\n#undef TILE\n#else\n#endif", NULL},
        {"\n#undef RELU", "this drops"},
        {"\n#ifdef RELU", "the manifest defines RELU even when it is 0"},
        {"\n#ifndef RELU\nint a;\n#endif", "the manifest defines RELU"},
        {"#ifndef TILE\n#elif A && !defined ( BIG )", "the manifest defines BIG"},
        {"\n#ifdef ACC_F64", "the manifest always defines ACC_F64"},
        {"\n#if ACC_F64", "the manifest always defines ACC_F64"},
        {"\n#if ACC == 1", "the manifest always defines ACC,"},
        {"\n#if ACC_T == float", "ACC_T is a type"},
        {"\n#if N > 64", "N is no macro"},
        {"#ifndef RELU\n// off\n#define RELU 0\n#define BIG 0\n#endif\n#if RELU", NULL},
        {"#if !defined(ACC_T)\n#define ACC_T float\n#endif\n#ifdef TILE", NULL},
        {"#ifndef RELU\n#error no RELU\n#endif\n#if (ACC) != ACC_F32 && BIG", NULL},
        {"#ifndef KGEN_WAVE\n#define TILE 1\n#endif\n// #define TILE 2", NULL},
        {"#define N 4\n#if N > 64", NULL},
        {"template <int TILE> int f() { return TILE; }\n#define HALF (TILE / 2)", NULL},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        if (cases[i][1])
            assert_fails(generate_with_macros(cases[i][0]), KGEN_ERROR_INVALID,
                         text_of("k.cu:2: %s", cases[i][1]));
        else
            assert_ok(generate_with_macros(cases[i][0]));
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
        cmocka_unit_test(host_functions_lose_only_their_bodies),
        cmocka_unit_test(device_code_and_what_is_unclear_are_kept),
        cmocka_unit_test(only_extern_shared_arrays_are_dynamic),
        cmocka_unit_test(any_text_keeps_its_lines),
        cmocka_unit_test(name_of_a_template_parameter_is_a_constant),
        cmocka_unit_test(use_that_would_ignore_the_manifest_is_refused_at_its_line),
        cmocka_unit_test(kernel_in_kgens_words_gets_no_more_headers),
        cmocka_unit_test(entry_holds_only_a_name),
    };
    return run_test_group(tests);
}
