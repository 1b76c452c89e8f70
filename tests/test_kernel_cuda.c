/* Kernels written for nvcc, unchanged: they are right on both CPU targets and compile for GPUs. */
#include <string.h>

#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/stages.h"
#include "tuner/inspect/resources.h"

static const char *const names[] = {"softmax", "matmul", "histogram", "gelu",
                                    "warps",   "maths",  "launcher"};

static const char *folder_of(int i) {
    return text_of("tests/templates/cuda_%s", names[i]);
}

static void each_is_right_with_either_wave_width(void **state) {
    (void)state;
    for (int i = 0; i < KG_COUNT(names); i++) {
        exits_with(0, shell("kgen check %s --arch cpu --trials 1", folder_of(i)));
        exits_with(0, shell("kgen check %s --arch cpu64 --trials 1", folder_of(i)));
    }
}

static void compile_stage(void *context, const kg_unit *unit, const kg_geometry *geometry,
                          const kg_target *target) {
    const kg_compiler *compiler = context;
    kg_bytes binary;
    kg_resources resources;
    if (strstr(unit->name, "_slowly") && target->sm != 90 && strcmp(target->arch, "gfx950") != 0)
        return; /* once for each vendor is enough for a reference */
    assert_ok(compiler->compile(&test_arena, unit, target, &binary));
    assert_ok(kg_resources_read(binary, unit->entry, target, geometry, &resources));
    assert_true(resources.registers > 0);
}

static void compile_each(const kg_compiler *compiler, const char *arch) {
    require_compiler(compiler);
    for (int i = 0; i < KG_COUNT(names); i++) {
        kg_template *t = template_in(folder_of(i));
        visit_each_stage(t, target_named(arch), ALL_STAGES, compile_stage, (void *)compiler,
                         (bool[KG_MAX_STAGES]){false});
        kg_template_free(t);
    }
}

static void each_compiles_with_nvrtc(void **state) {
    (void)state;
    compile_each(&kg_nvrtc, "sm_80");
    compile_each(&kg_nvrtc, "sm_90");
}

static void each_compiles_for_amd_with_clang(void **state) {
    (void)state;
    compile_each(&kg_clang_amd, "gfx942");
    compile_each(&kg_clang_amd, "gfx950");
}

static void each_compiles_with_hiprtc(void **state) {
    (void)state;
    compile_each(&kg_hiprtc, "gfx942");
}

static void misuse_is_reported_on_the_cpu(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"__syncwarp(1);", "k.cu:2: thread 1 is not in the mask"},
        {"if (threadIdx.x < 8) __shfl_sync(~0u, 1, 0);\n__syncthreads();",
         "k.cu:2: not all threads reach this wave operation"},
        {"if (threadIdx.x % 2) __shfl_sync(~0u, 1, 0);\nelse __shfl_sync(~0u, 2, 0);",
         "k.cu:3: not all threads reach this wave operation"},
        {"extern __shared__ int past[]; past[0] = 1;", "past its 0 bytes of dynamic shared"},
        {"assert(threadIdx.x != 5);", "k.cu:2: thread 5 trapped"},
        {"void host(); host(); }\nvoid host() { cudaDeviceSynchronize();",
         "k.cu:3: thread 0 trapped"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        const char *folder =
            template_folder(manifest_with("reference: {stages: [{entry: run, grid: 1, block: 32, "
                                          "args: [y]}], compare: {y: bits}}"),
                            text_of("__global__ void run(float *y) {\n%s }", cases[i][0]));
        assert_contains(exits_with(1, shell("kgen bench %s n=1 --arch cpu64", folder)).err,
                        cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_right_with_either_wave_width),
        cmocka_unit_test(each_compiles_with_nvrtc),
        cmocka_unit_test(each_compiles_for_amd_with_clang),
        cmocka_unit_test(each_compiles_with_hiprtc),
        cmocka_unit_test(misuse_is_reported_on_the_cpu),
    };
    return run_test_group(tests);
}
