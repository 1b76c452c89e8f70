/* What a user is told when a kernel does not compile, by each compiler. */
#include <string.h>
#include <sys/stat.h>

#include "tests/support/command.h"
#include "tests/support/manifests.h"

/* The message's first error must start with FOLDER/`place` and hold `cause`. */
static void expect_error(const kg_compiler *compiler, const char *arch, const char *source,
                         const char *place, const char *cause) {
    const char *folder = template_folder(manifest_with("stages: [{entry: run, grid: 1, block: 1, "
                                                       "args: [y]}]\nparams: {tile: [8]}"),
                                         source);
    add_template_file(folder, "sub/part.cuh", "\n\n__device__ int part() { return oops; }\n");
    kg_template *t = template_in(folder);
    kg_unit unit;
    kg_bytes binary;
    assert_ok(generate_unit(t, arch, "n=1", NULL, &unit));
    assert_fails(compiler->compile(&test_arena, &unit, target_named(arch), &binary),
                 KGEN_ERROR_COMPILE,
                 text_of("run does not compile for %s:\n%s/%s", arch, folder, place));
    const char *first = strchr(kgen_error_message(), '\n') + 1;
    assert_contains(text_of("%.*s", (int)strcspn(first, "\n"), first), cause);
    assert_null(strstr(first, "warning"));
    assert_null(strstr(first, KG_STUB_NAME));
    kg_template_free(t);
}

static void expect_errors(const kg_compiler *compiler, const char *arch) {
    require_compiler(compiler);
    const char *const cases[][3] = {
        {text_of("%s__global__ void run(float *y) { oops(); }",
                 repeated("#warning this is number %d of a crowd of warnings\n", 200)),
         "k.cu:201: ", "oops"},
        {"#include \"sub/part.cuh\"\n__global__ void run(float *y) {}", "sub/part.cuh:3: ", "oops"},
        {"\n#include <thrust/sort.h>\n", "k.cu:2: ", "<thrust/sort.h> is not in the folder"},
        {"__global__ void run(float *y) {\n  *y = kgen::bit_cast<float>(1.0);\n}",
         "k.cu:2: ", "keeps the size"},
        {"__global__ void other(float *y) {}", "kernel.yaml:1: ", "run"},
        {"#error out of memory\n", "k.cu:1: ", "out of memory"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        expect_error(compiler, arch, cases[i][0], cases[i][1], cases[i][2]);
}

static void errors_of_clang_for_the_cpu_point_at_the_users_line(void **state) {
    (void)state;
    expect_errors(&kg_clang_host, "cpu");
}

static void errors_of_clang_for_amd_point_at_the_users_line(void **state) {
    (void)state;
    expect_errors(&kg_clang_amd, "gfx950");
}

static void errors_of_nvrtc_point_at_the_users_line(void **state) {
    (void)state;
    expect_errors(&kg_nvrtc, "sm_90");
}

static void errors_of_hiprtc_point_at_the_users_line(void **state) {
    (void)state;
    expect_errors(&kg_hiprtc, "gfx942");
}

static void fault_of_the_machine_is_not_blamed_on_the_source(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"kill -KILL $$", "was ended by a signal"},
        {"echo 'clang++: error: unable to execute command: Killed'", "could not finish run"},
        {"echo 'ld: final link failed: No space left on device'", "could not finish run"},
    };
    const char *folder = template_folder(manifest_with(""), "__global__ void run(float *y) {}");
    for (int i = 0; i < KG_COUNT(cases); i++) {
        const char *clang = scratch_file(
            text_of("clang%d", i),
            text_of("#!/bin/sh\n[ $1 = --version ] && exit 0\n%s\nexit 1\n", cases[i][0]));
        assert_int_equal(chmod(clang, 0700), 0);
        ran made = exits_with(1, shell("KGEN_CLANG=%s kgen gen %s n=1 --arch cpu -o %s", clang,
                                       folder, scratch_path("out")));
        assert_contains(made.err, cases[i][1]);
        assert_null(strstr(made.err, "does not compile"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_of_clang_for_the_cpu_point_at_the_users_line),
        cmocka_unit_test(errors_of_clang_for_amd_point_at_the_users_line),
        cmocka_unit_test(errors_of_nvrtc_point_at_the_users_line),
        cmocka_unit_test(errors_of_hiprtc_point_at_the_users_line),
        cmocka_unit_test(fault_of_the_machine_is_not_blamed_on_the_source),
    };
    return run_test_group(tests);
}
