/* A kernel's parameters against the manifest's arguments, by libclang. */
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tuner/libclang.h"
#include "tuner/signature.h"

static void require_libclang(void) {
    if (kg_libclang_open())
        return;
    print_message("libclang is not installed\n");
    skip();
}

static const char *manifest_of(const char *dtype, const char *stages) {
    return manifest_with(text_of("stages: [%s]\n"
                                 "dims: {n: {max: 9}, m: {default: 2, max: 9}}\n"
                                 "scalars: {eps: {default: 1}}\n"
                                 "shapes: {check: [n=1], tune: [n=1]}\n"
                                 "tensors: {x: {dtype: %s, shape: n}, "
                                 "y: {dtype: f32, shape: n, role: out}}",
                                 stages, dtype));
}

static const char *stage_of(const char *entry, const char *args) {
    return text_of("{entry: %s, grid: 1, block: 1, args: [%s]}", entry, args);
}

static kgen_status check_source(const char *dtype, const char *stages, const char *source) {
    require_libclang();
    kg_template *t = template_in(template_folder(manifest_of(dtype, stages), source));
    kg_settings problem;
    assert_ok(kg_problem_parse(t, target_named("sm_90"), "n=1", &problem));
    kgen_status status = kg_signature_check(t, target_named("sm_90"), &problem);
    kg_template_free(t);
    return status;
}

/* The parameters start on line 3. */
static kgen_status check(const char *dtype, const char *args, const char *parameters) {
    return check_source(
        dtype, stage_of("run", args),
        text_of("#include <cuda_fp16.h>\n__global__ void run(\n%s) {}", parameters));
}

static void mismatch_names_the_parameter_and_the_argument(void **state) {
    (void)state;
    static const char *const cases[][4] = {
        {"x, y, n", "float *x,\nfloat *y, float n",
         "/k.cu:4: parameter 3 of run is 'float n', but ",
         "/kernel.yaml:1 passes 'n', a 32-bit integer"},
        {"x, y, {i64: n}", "float *x, float *y, int n", "'int n'", "write {i32: n}"},
        {"x, y, eps", "float *x, float *y, double e", "'double e'", "write {f64: eps}"},
        {"x, y, n", "float *x, float *y, short n", "'short n'", "a 32-bit integer"},
        {"x, y, n", "long a, float *b, int c", "'long a'", "'x', a tensor"},
        {"x, y, eps", "float *a, float *b, float *c", "'float *c'", "'eps', a float"},
        {"x, y, n", "float *x, float *y, int m, int n", "/k.cu:2: run has 4 parameters",
         "3 arguments: nothing is passed for 'int m'"},
        {"x, y, eps, n", "float *a, float *b, int c", "has 3", "no parameter takes 'eps'"},
        {"x, y", "const float *x, const float y[]", "parameter 2", "'y', an output"},
        {"y, x", "float *X, float *Y", "'float *X'", "'y' there and 'x' as argument 2"},
        {"y, m, n", "float *y, int n, int m", "'int n'", "write (m) and (n)"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        assert_fails(check("f32", cases[i][0], cases[i][1]), KGEN_ERROR_INVALID, cases[i][2]);
        assert_contains(kgen_error_message(), cases[i][3]);
    }
}

static void pointer_must_suit_the_dtype(void **state) {
    (void)state;
    static const char *const wrong[][2] = {
        {"f32", "half"},  {"f32", "double"},  {"f32", "int"},
        {"f16", "float"}, {"bf16", "half2"},  {"f16", "nv_bfloat16"},
        {"i64", "int"},   {"i32", "int64_t"}, {"i32", "float"}};
    static const char *const right[][2] = {
        {"f32", "void"},  {"f32", "uint8_t"},      {"f32", "unsigned"},      {"f16", "float4"},
        {"f16", "half2"}, {"bf16", "uint16_t"},    {"bf16", "nv_bfloat162"}, {"u8", "uint64_t"},
        {"i32", "uint"},  {"f32", "struct Opaque"}};
    for (int i = 0; i < KG_COUNT(wrong); i++)
        assert_fails(check(wrong[i][0], "x", text_of("const %s *a", wrong[i][1])),
                     KGEN_ERROR_INVALID, text_of("'x', whose dtype is %s", wrong[i][0]));
    for (int i = 0; i < KG_COUNT(right); i++)
        assert_ok(check(right[i][0], "x", text_of("const %s *a", right[i][1])));
}

static void what_may_be_right_is_let_through(void **state) {
    (void)state;
    assert_ok(
        check("f32", "x, y, n, n, n > 1", "const float (*)[3], float *const, size_t, uint, bool"));
    assert_ok(check("f32", "(y), (x), (m), (n)", "float *x, float *y, int n, int m"));
    assert_ok(check("f32", "y, m, m", "float *y, int n, int m"));
    assert_ok(check_source("f32",
                           text_of("%s, %s", stage_of("run", "x, y"), stage_of("run", "y, x")),
                           "__global__ void run(const float *x, float *y) {}"));
    assert_ok(check_source("f32", stage_of("run", "y"),
                           "__global__ void run(float *y) { asm(\"trap;\"); __only_nvidia(); }"));
    /* libclang would take the unknown type for an int. */
    assert_ok(check_source("f32", stage_of("run", "y"), "__global__ void run(only_nvidia *y) {}"));
}

static void template_is_checked_as_it_is_instantiated(void **state) {
    (void)state;
    static const char source[] = "namespace a { template <typename T>\n"
                                 "static __global__ void run(T *__restrict__ y) {} }";
    assert_ok(check_source("f32", stage_of("a::run<float>", "y"), source));
    assert_fails(check_source("f32", stage_of("a::run<double>", "y"), source), KGEN_ERROR_INVALID,
                 "k.cu:2: parameter 1 of a::run<double> is 'double *__restrict y'");
}

static void kgens_own_kernels_take_no_wider_integer(void **state) {
    (void)state;
    assert_fails(check_source("f32", stage_of("run", "n"), "KGEN_KERNEL run(long n) {}"),
                 KGEN_ERROR_INVALID, "write {i64: n}");
}

static void every_command_checks_and_the_stub_does_without_libclang(void **state) {
    (void)state;
    require_libclang();
    const char *folder = template_folder(manifest_of("f32", stage_of("run", "y, n")),
                                         "__global__ void run(float *y, float count) {}");
    static const char *const commands[] = {"gen", "bench", "check", "tune"};
    for (int i = 0; i < KG_COUNT(commands); i++)
        assert_contains(exits_with(2, shell("kgen %s %s n=1 --arch cpu", commands[i], folder)).err,
                        text_of("%s/k.cu:1: parameter 2 of run is 'float count'", folder));
    ran without =
        shell("KGEN_LIBCLANG=absent kgen gen %s n=1 --arch cpu -o %s", folder, scratch_path("out"));
    assert_int_not_equal(without.status, 0);
    assert_contains(without.err, text_of("%s/kernel.yaml:1: error", folder));
    assert_contains(without.err, "passes 'n' as int32 to parameter 2 of run");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mismatch_names_the_parameter_and_the_argument),
        cmocka_unit_test(pointer_must_suit_the_dtype),
        cmocka_unit_test(what_may_be_right_is_let_through),
        cmocka_unit_test(template_is_checked_as_it_is_instantiated),
        cmocka_unit_test(kgens_own_kernels_take_no_wider_integer),
        cmocka_unit_test(every_command_checks_and_the_stub_does_without_libclang),
    };
    return run_test_group(tests);
}
