/* gemm's paths through the public API, against doubles on the host. */
#include <math.h>
#include <string.h>

#include "backend/targets.h"
#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/gemm_case.h"
#include "tests/support/manifests.h"
#include "tests/support/planting.h"

/* Each shape has one of these, in turn. */
typedef enum { PLAIN, NOT_FINITE, TINY_AGAINST_HUGE, ODD_FACTORS, KIND_COUNT } data_kind;

enum { ROUNDS = 4 * KIND_COUNT };

typedef struct {
    gemm_options options;
    const char *device, *params;
} build;

static int draw_code(int type, bool is_at_least_two, uint64_t *seed) {
    int sign = kg_random_below(seed, 2);
    if (type == NARROW_TYPES)
        return sign << 15 | (0x3d00 + kg_random_below(seed, 0x400));
    const narrow_type *t = &narrow_types[type];
    int code = is_at_least_two ? narrow_code(type, 2 + kg_random_below(seed, 5))
                               : kg_random_below(seed, t->last_code + 1);
    return code | (code || !t->is_fnuz ? sign * t->sign : 0);
}

static int draw_scale(const gemm_case *g, int operand, data_kind kind, uint64_t *seed) {
    if (g->options->format == NVFP4)
        return draw_code(E4M3, false, seed);
    if (kind == TINY_AGAINST_HUGE)
        return (operand == g->k / 3 % 2 ? 0 : 250) + kg_random_below(seed, 3);
    return 120 + kg_random_below(seed, g->n % 3 ? 9 : 12);
}

/* In one row, a NaN or an infinity of either sign, or a NaN scale over codes of zero. */
static void plant_not_finite(const gemm_case *g, int operand, int64_t rows, uint64_t *seed) {
    static const int codes[][2] = {[E4M3] = {0x7f, 0xff},
                                   [E5M2] = {0xfc, 0x7d},
                                   [E4M3_FNUZ] = {0x80, 0x80},
                                   [E5M2_FNUZ] = {0x80, 0x80},
                                   [NARROW_TYPES] = {0x7f80, 0xff81}};
    int type = gemm_element_type(g, operand);
    int64_t row = kg_random_below(seed, (int)rows), t = operand == A ? 0 : g->k - 1;
    if (type != E2M1 && (g->options->format != MXFP8 || kg_random_below(seed, 2))) {
        gemm_set_code(g, operand, row, t, codes[type][kg_random_below(seed, 2)]);
        return;
    }
    *gemm_scale_at(g, operand, row, t) = g->options->format == NVFP4 && operand == A ? 0x7f : 255;
    for (t = 0; t < g->k; t++)
        gemm_set_code(g, operand, row, t, 0);
}

/* The odd ones have a product below or above f32's range, or are NaN. */
static float factor_of(const gemm_case *g, int operand, data_kind kind, int turn) {
    static const float odd[][2] = {
        {0x1.234p-70F, 0x1.9p-68F}, {0x1p120F, -0x1.8p-125F}, {1, NAN}, {0x1p65F, 0x1p64F}};
    if (kind == ODD_FACTORS)
        return odd[turn % KG_COUNT(odd)][operand];
    return gemm_element_type(g, operand) % 2 ? 3e-3F : 0.07F;
}

/* Padding keeps the ones that it was made with. */
static void fill(const gemm_case *g, int round, uint64_t *seed) {
    data_kind kind = round % KIND_COUNT;
    int turn = round / KIND_COUNT;
    for (int x = A; x <= B; x++) {
        int64_t rows = x == A ? g->m : g->n;
        for (int64_t at = 0; at < rows * g->k; at++) {
            int code = draw_code(gemm_element_type(g, x), kind == TINY_AGAINST_HUGE, seed);
            bool is_least = kind == ODD_FACTORS && turn % 4 == 3 && g->tensors[A_FACTOR].bytes;
            gemm_set_code(g, x, at / g->k, at % g->k, is_least ? code % 2 : code);
            if (g->tensors[A_SCALE + x].bytes && at % g->k % 16 == 0)
                *gemm_scale_at(g, x, at / g->k, at % g->k) =
                    (uint8_t)(is_least ? 1 : draw_scale(g, x, kind, seed));
        }
        if (kind == NOT_FINITE)
            plant_not_finite(g, x, rows, seed);
        memcpy(g->tensors[A_FACTOR + x].data, &(float){factor_of(g, x, kind, turn)},
               g->tensors[A_FACTOR + x].bytes);
    }
    for (size_t at = 0; at < g->tensors[BIAS].bytes; at += sizeof(float))
        memcpy(g->tensors[BIAS].data + at, &(float){(float)kg_random_below(seed, 999) / 77 - 6},
               sizeof(float));
}

static int64_t draw_size(int most, int unit, uint64_t *seed) {
    int size = 1 + kg_random_below(seed, most >> kg_random_below(seed, 3));
    return (int64_t)(size + unit - 1) / unit * unit;
}

/* A third of the shapes have ragged rows, and the first is the least that there is. */
static gemm_case draw_case(kg_arena *arena, const gemm_options *options, int most_m, int round,
                           uint64_t *seed) {
    int n_unit = options->shuffle_b ? 16 : 1, k_unit = options->shuffle_b ? 64 : 1;
    gemm_case g = {options, 1, n_unit, .k = k_unit};
    if (round > 0) {
        g.m = draw_size(most_m, 1, seed);
        g.n = draw_size(160, round % 5 < 2 ? 16 : n_unit, seed);
        g.k = draw_size(most_m > 64 ? 700 : 2200,
                        round % 3 && k_unit == 1 ? 8 << round % 3 * 2 : k_unit, seed);
    }
    gemm_allocate(arena, &g, kg_random_below(seed, 3) == 0);
    fill(&g, round, seed);
    return g;
}

static void run_builds(const build *builds, int count, int most_m) {
    uint64_t seed = 1;
    for (const build *b = builds; b < builds + count; b++)
        for (int round = 0; round < ROUNDS; round++) {
            kg_arena arena = {0};
            gemm_case g = draw_case(&arena, &b->options, most_m, round, &seed);
            bool is_too_short = g.k <= 256 && strstr(b->params, "tiled split=2");
            assert_gemm_is_right(&g, b->device, is_too_short ? "path=tiled split=1" : b->params);
            kg_arena_free(&arena);
        }
}

#define SKINNY(m, n, k, waves, stages)                                                             \
    "path=skinny tile_m=" #m " tile_n=" #n " tile_k=" #k " waves=" #waves " stages=" #stages

static const build skinny_builds[] = {
    {{BF16, &format_bf16, .bias = true}, "cpu", SKINNY(16, 32, 64, 4, 2) " split=1"},
    {{FP8, &format_f32, .bias = false, E4M3, E5M2}, "cpu64", SKINNY(16, 16, 128, 2, 1) " split=3"},
    {{FP8, &format_f16, .bias = true, E5M2_FNUZ, E4M3_FNUZ},
     "cpu",
     SKINNY(8, 48, 64, 2, 1) " split=1"},
    {{MXFP8, &format_f32, .bias = true, E5M2, E4M3}, "cpu64", SKINNY(32, 32, 128, 2, 2) " split=1"},
    {{MXFP8, &format_bf16, .bias = false, E4M3, E5M2}, "cpu", SKINNY(8, 16, 128, 4, 1) " split=2"},
    {{MXFP4, &format_bf16, .shuffle_scales = true, true},
     "cpu64",
     SKINNY(16, 48, 256, 2, 1) " split=1"},
    {{MXFP4, &format_f32, .bias = true}, "cpu", SKINNY(16, 128, 128, 4, 2) " split=1"},
    {{NVFP4, &format_f32, .bias = false}, "cpu", SKINNY(8, 64, 128, 4, 2) " split=4 cluster_k=0"},
};

static void the_skinny_path_is_right_for_any_shape(void **state) {
    (void)state;
    run_builds(skinny_builds, KG_COUNT(skinny_builds), 40);
}

static void the_tiled_path_is_right_for_any_shape(void **state) {
    (void)state;
    static const build builds[] = {
        {{BF16, &format_f16, .bias = false}, "cpu64", "path=tiled split=1"},
        {{FP8, &format_f32, .bias = false, E5M2, E4M3}, "cpu", "path=tiled split=1"},
        {{MXFP8, &format_bf16, .bias = true, E4M3, E4M3}, "cpu", "path=tiled split=1"},
        {{MXFP4, &format_f32, .shuffle_scales = true}, "cpu64", "path=tiled split=2"},
        {{NVFP4, &format_bf16, .bias = true}, "cpu64", "path=tiled split=1"},
    };
    run_builds(builds, KG_COUNT(builds), 150);
}

/* The first tile has fewer words of scales than threads, and the second has more. */
static void whole_patches_of_scales_are_copied_right(void **state) {
    (void)state;
    static const gemm_options shuffled = {MXFP4, &format_f32, .shuffle_scales = true, true};
    static const char *const variants[] = {
        "path=tiled tile_m=32 tile_n=128 tile_k=256 waves=4 stages=4 split=1",
        "path=tiled tile_m=96 tile_n=128 tile_k=512 waves=2 stages=2 split=2"};
    uint64_t seed = 1;
    for (int round = 0; round < KG_COUNT(variants) * KIND_COUNT; round++) {
        kg_arena arena = {0};
        gemm_case g = {&shuffled, 70, 80, .k = 1280};
        gemm_allocate(&arena, &g, false);
        fill(&g, round, &seed);
        assert_gemm_is_right(&g, "cpu64", variants[round / KIND_COUNT]);
        kg_arena_free(&arena);
    }
}

/* Each path with its defaults, on the shapes that it takes. */
static void every_path_is_right_on_the_gpu(void **state) {
    (void)state;
    static const char *const paths[] = {"path=tiled", "path=skinny", "path=hopper"};
    const char *device = require_gpu();
    uint64_t seed = 2;
    for (int i = 0; i < KG_COUNT(skinny_builds) * ROUNDS; i++) {
        kg_arena arena = {0};
        gemm_case g = draw_case(&arena, &skinny_builds[i / ROUNDS].options, 150, i % ROUNDS, &seed);
        for (int p = 0; p < KG_COUNT(paths); p++) {
            planted trial = {"gemm", device, gemm_arguments(&g), .params = paths[p]};
            if (p < 2 || plant(scratch_path("legal.db"), trial) == KGEN_OK)
                assert_gemm_is_right(&g, device, paths[p]);
        }
        kg_arena_free(&arena);
    }
}

/* With two blocks in a multiprocessor, a barrier that lay under the sums would spoil one. */
static void resident_blocks_keep_their_sums_on_the_gpu(void **state) {
    (void)state;
    exits_with(0, shell("kgen check gemm m=16 n=16384 k=8192 format=mxfp4 --arch %s --variant"
                        " path=skinny,tile_n=64,waves=8,split=2 --trials 4",
                        require_gpu()));
}

static void assert_default_is_legal(const kg_template *t, const kg_target *target,
                                    const char *arguments, const char *params) {
    kg_settings problem, variant;
    assert_ok(kg_problem_parse(t, target, arguments, &problem));
    if (kg_variant_parse(t, target, &problem, params, &variant) != KGEN_OK)
        fail_msg("%s on %s: %s", arguments, target->arch, kgen_error_message());
}

/* Random shapes seldom have few rows, many columns and whole words of scales all at once. */
static void the_defaults_are_legal_for_decoding(void **state) {
    (void)state;
    static const char *const formats[] = {"bf16", "fp8", "mxfp8", "mxfp4", "nvfp4"};
    kg_template *t = template_in("gemm");
    for (const kg_target *target = kg_targets; *target->arch; target++)
        for (int f = 0; f < KG_COUNT(formats); f++)
            for (int m = 8; m <= 128; m *= 2)
                for (int n = 64; n <= 65536; n *= 2)
                    for (int k = 4032; k <= 4096; k += 64) {
                        char *shape = text_of("m=%d n=%d k=%d format=%s", m, n, k, formats[f]);
                        assert_default_is_legal(t, target, shape, NULL);
                        assert_default_is_legal(t, target, shape, "path=skinny");
                    }
    kg_template_free(t);
}

static void arguments_outside_the_contract_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"m=1 n=16 k=64", "format"},
        {"m=0 n=16 k=64 format=bf16", "m=0 is not"},
        {"m=1 n=16 k=64 format=int4", "format=int4 is not"},
        {"m=1 n=16 k=64 format=bf16 a_elem=e4m3", "'a_elem' applies only"},
        {"m=1 n=16 k=64 format=mxfp4 b_elem=e5m2", "'b_elem' applies only"},
        {"m=1 n=16 k=64 format=mxfp8 shuffle_scales=1", "'shuffle_scales' applies only"},
        {"m=1 n=16 k=64 format=nvfp4 shuffle_b=0", "'shuffle_b' applies only"},
        {"m=1 n=16 k=64 format=mxfp8 a_elem=e4m3fnuz b_elem=e4m3fnuz", "mxfp8 has no FNUZ"},
        {"m=1 n=16 k=64 format=fp8 a_elem=e4m3fnuz", "both be FNUZ"},
        {"m=1 n=16 k=64 format=fp8 b_elem=e5m2fnuz", "both be FNUZ"},
        {"m=1 n=24 k=64 format=mxfp4 shuffle_b=1", "multiple of 16"},
        {"m=1 n=16 k=96 format=mxfp4 shuffle_b=1", "k of 64"}};
    kg_template *t = template_in("gemm");
    kg_settings unused;
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(kg_problem_parse(t, target_named("cpu"), cases[i][0], &unused),
                     KGEN_ERROR_INVALID, cases[i][1]);
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_skinny_path_is_right_for_any_shape),
        cmocka_unit_test(the_tiled_path_is_right_for_any_shape),
        cmocka_unit_test(whole_patches_of_scales_are_copied_right),
        cmocka_unit_test(every_path_is_right_on_the_gpu),
        cmocka_unit_test(resident_blocks_keep_their_sums_on_the_gpu),
        cmocka_unit_test(the_defaults_are_legal_for_decoding),
        cmocka_unit_test(arguments_outside_the_contract_are_refused),
    };
    return run_test_group(tests);
}
