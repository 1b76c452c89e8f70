/* The figures read from binaries, and what a declared occupancy does to compiled code. */
#include <stdlib.h>
#include <string.h>

#include "backend/targets.h"
#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tuner/inspect/resources.h"

/* Wants about 150 registers. A second kernel stands before it, to be told apart from it. */
static const char hungry_source[] =
    "KGEN_KERNEL decoy(float *y) { y[threadIdx.x] = 1; }\n"
    "KGEN_KERNEL run(float *y) {\n"
    "    __shared__ float passed[300];\n"
    "    float held[140];\n"
    "    y += threadIdx.x * 700;\n"
    "#pragma unroll\n"
    "    for (int i = 0; i < 140; i++) held[i] = y[i * 5];\n"
    "    passed[threadIdx.x % 300] = held[0];\n"
    "    __syncthreads();\n"
    "#pragma unroll 1\n"
    "    for (int round = 0; round < passed[7]; round++)\n"
    "#pragma unroll\n"
    "        for (int i = 0; i < 140; i++) held[i] = held[i] * passed[round] + 1;\n"
    "#pragma unroll\n"
    "    for (int i = 0; i < 140; i++) y[i * 5] = held[i];\n"
    "}\n";

typedef struct {
    kg_bytes binary;
    kg_geometry geometry;
    kg_resources resources;
} compiled;

static compiled compile_hungry(const kg_compiler *compiler, const char *arch, unsigned block,
                               unsigned occupancy) {
    kg_template *t = template_with(
        text_of("stages: [{entry: run, grid: 1, block: %u, occupancy: %u, args: [y]}]", block,
                occupancy),
        hungry_source);
    kg_unit unit;
    compiled c = {.geometry = {.block = {block, 1, 1}, .shared_bytes = 80}};
    assert_ok(generate_unit(t, arch, "n=1", NULL, &unit));
    assert_ok(compiler->compile(&test_arena, &unit, target_named(arch), &c.binary));
    assert_ok(kg_resources_read(c.binary, "run", target_named(arch), &c.geometry, &c.resources));
    kg_template_free(t);
    return c;
}

typedef struct {
    unsigned block, occupancy;
    int register_cap;
    bool spills;
} bounds;

static void assert_bounds(const kg_compiler *compiler, const char *arch, const bounds *cases,
                          int count) {
    require_compiler(compiler);
    for (const bounds *b = cases; b < cases + count; b++) {
        kg_resources r = compile_hungry(compiler, arch, b->block, b->occupancy).resources;
        assert_in_range(r.registers, b->spills ? b->register_cap - 8 : 140, b->register_cap);
        assert_int_equal(r.spill_bytes > 0, b->spills);
        assert_true(r.resident_blocks >= (int)b->occupancy);
        assert_int_equal(r.shared_bytes, 300 * 4 + 80);
        assert_int_equal(r.mix[KG_MIX_BARRIER], 1);
        assert_int_equal(r.mix[KG_MIX_LOCAL] > 0, b->spills);
        assert_true(r.mix[KG_MIX_GLOBAL] >= 280 && r.mix[KG_MIX_SHARED] >= 2);
    }
}

/* Read as waves for each SIMD, CUDA's way of counting would leave the first of these unspilled and
 * make the last spill. */
static const bounds amd_bounds[] = {
    {512, 2, 128, true}, {1024, 2, 64, true}, {256, 2, 256, false}, {128, 4, 256, false}};

static void occupancy_caps_registers_under_clang(void **state) {
    (void)state;
    assert_bounds(&kg_clang_amd, "gfx950", amd_bounds, KG_COUNT(amd_bounds));
}

static void occupancy_caps_registers_under_hiprtc(void **state) {
    (void)state;
    assert_bounds(&kg_hiprtc, "gfx942", amd_bounds, KG_COUNT(amd_bounds));
}

static void occupancy_caps_registers_under_nvrtc(void **state) {
    (void)state;
    static const bounds cases[] = {{256, 2, 128, true}, {512, 2, 64, true}, {128, 2, 255, false}};
    assert_bounds(&kg_nvrtc, "sm_80", cases, KG_COUNT(cases));
    assert_bounds(&kg_nvrtc, "sm_90", cases, KG_COUNT(cases));
    assert_bounds(&kg_nvrtc, "sm_100", cases, KG_COUNT(cases));
}

static void resident_blocks_follow_each_vendors_rules(void **state) {
    (void)state;
    static const struct {
        const char *arch;
        unsigned threads;
        int registers, scalars, shared, resident;
    } cases[] = {
        {"gfx950", 256, 64, 0, 0, 8},        {"gfx950", 256, 65, 0, 0, 7},
        {"gfx950", 256, 168, 0, 0, 3},       {"gfx950", 256, 64, 101, 0, 7},
        {"gfx950", 1024, 72, 0, 0, 1},       {"gfx950", 64, 8, 0, 32768, 4},
        {"gfx942", 64, 8, 0, 32768, 2},      {"gfx942", 64, 8, 0, 65537, 0},
        {"sm_90", 512, 64, 0, 0, 2},         {"sm_90", 512, 65, 0, 0, 1},
        {"sm_90", 32, 16, 0, 0, 32},         {"sm_90", 128, 32, 0, 114 << 10, 1},
        {"sm_90", 128, 32, 0, 113 << 10, 2}, {"sm_86", 1024, 32, 0, 0, 1},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        kg_resources r = {cases[i].registers, cases[i].scalars, .shared_bytes = cases[i].shared};
        kg_geometry geometry = {.block = {cases[i].threads, 1, 1}};
        assert_int_equal(kg_resident_blocks(target_named(cases[i].arch), &geometry, &r),
                         cases[i].resident);
    }
}

/* In memory of its exact size, so that the sanitizer sees any read past the end. */
static void assert_damage_is_survived(const kg_compiler *compiler, const char *arch) {
    require_compiler(compiler);
    compiled c = compile_hungry(compiler, arch, 64, 1);
    uint64_t seed = 1;
    int refused = 0;
    for (int round = 0; round < 300; round++) {
        size_t size =
            round % 10 ? c.binary.size : 1 + (size_t)kg_random_below(&seed, (int)c.binary.size);
        char *bytes = kg_arena_array(&test_arena, size, 1);
        memcpy(bytes, c.binary.data, size);
        for (int flip = 0; flip < 6; flip++) { /* the headers and notes are at both ends */
            size_t at = (size_t)kg_random_below(&seed, 2048) % size;
            bytes[flip % 2 ? at : size - 1 - at] = (char)kg_random(&seed);
        }
        kg_resources r;
        kgen_status status =
            kg_resources_read((kg_bytes){bytes, size}, "run", target_named(arch), &c.geometry, &r);
        assert_true(status == KGEN_OK || status == KGEN_ERROR_COMPILE);
        refused += status != KGEN_OK;
    }
    assert_true(refused >= 30);
}

static void a_damaged_cubin_is_refused_or_read_within_bounds(void **state) {
    (void)state;
    assert_damage_is_survived(&kg_nvrtc, "sm_90");
}

static void a_damaged_code_object_is_refused_or_read_within_bounds(void **state) {
    (void)state;
    assert_damage_is_survived(&kg_clang_amd, "gfx950");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(occupancy_caps_registers_under_clang),
        cmocka_unit_test(occupancy_caps_registers_under_hiprtc),
        cmocka_unit_test(occupancy_caps_registers_under_nvrtc),
        cmocka_unit_test(resident_blocks_follow_each_vendors_rules),
        cmocka_unit_test(a_damaged_cubin_is_refused_or_read_within_bounds),
        cmocka_unit_test(a_damaged_code_object_is_refused_or_read_within_bounds),
    };
    return run_test_group(tests);
}
