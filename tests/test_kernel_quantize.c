/* quantize on the CPU targets, through the public API, against the host's own arithmetic. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/planting.h"
#include "tests/support/quantizing.h"

enum { X, SCALE, RNG, FIRST_OUTPUT, TENSORS = FIRST_OUTPUT + QUANTIZED_OUTPUTS };
enum { GUARD_BYTES = 64, POISON = 0x7b, ROUNDS = 24 };

typedef struct {
    const char *device;
    const float_format *dtype;
    const char *params;
    quantizing how;
} build;

#define BOTH .rowwise = true, .colwise = true
#define TILES(rows, cols) " tile_rows=" #rows " tile_cols=" #cols

static const build builds[] = {
    {"cpu", &format_bf16, "vector=32" TILES(128, 128), {MXFP4, .round = ROUND_EVEN, BOTH}},
    {"cpu",
     &format_bf16,
     "vector=32" TILES(64, 256),
     {MXFP4, .round = ROUND_EVEN, BOTH, .hadamard = true, .shuffle_scales = true, .shuffle_q = true,
      .shuffle_qt = true}},
    {"cpu64",
     &format_f32,
     "vector=16" TILES(32, 64),
     {MXFP4, .round = ROUND_FLOOR, BOTH, .shuffle_scales = true}},
    {"cpu", &format_f32, "vector=8", {MXFP4, .round = ROUND_UP, .rowwise = true, .hadamard = true}},
    {"cpu", &format_f16, "vector=16", {MXFP4, .round = ROUND_FLOOR, .rowwise = true}},
    {"cpu64", &format_bf16, "vector=8", {MXFP8, E4M3, ROUND_UP, .rowwise = true}},
    {"cpu", &format_f16, "vector=16" TILES(256, 32), {MXFP8, E5M2, ROUND_EVEN, .colwise = true}},
    {"cpu", &format_bf16, "vector=32" TILES(64, 64), {NVFP4, BOTH, .hadamard = true}},
    {"cpu64", &format_f16, "vector=32" TILES(64, 128), {NVFP4, BOTH, .block_2d = true}},
    {"cpu", &format_f32, "vector=8", {NVFP4, .rowwise = true}},
    {"cpu64",
     &format_bf16,
     "vector=16" TILES(128, 64) " band=2",
     {FP8, E4M3_FNUZ, BOTH, .is_delayed = true}},
    {"cpu", &format_f32, "vector=32", {FP8, E5M2, .rowwise = true}},
};

static const char *options_of(const build *b) {
    return text_of("dtype=%s %s", b->dtype->name, quantizing_options(&b->how));
}

/* The first are 1 by 1, and longer or wider than 65535, as far as the options allow. Any tile fits
 * the next four. */
static void draw_shape(const quantizing *how, int round, uint64_t *seed, int64_t dims[2]) {
    bool shuffles = how->shuffle_q || how->shuffle_qt;
    int step = shuffles ? 64 : how->hadamard ? 16 : round % 3 ? 1 : 32;
    for (int i = 0; i < 2; i++) {
        int size = 1 + kg_random_below(seed, 600 >> kg_random_below(seed, 5));
        if (round < 3)
            size = round == i + 1 && !how->hadamard && !how->colwise ? 65537 : 1;
        else if (round < 7)
            size = 256;
        dims[i] = (int64_t)((size + step - 1) / step) * step;
    }
}

/* Any bits; few bits, which tie; or a patch's own power of two, with zeros or a few NaNs. */
static void fill(float_tensor x, int64_t cols, int kind, uint64_t *seed) {
    int range = x.format->bias + 6, lowest = kind == 4 ? -range : -3;
    for (int64_t at = 0; kind && at < x.count; at++) {
        uint64_t patch = (uint64_t)(at / cols / 32 * cols + at % cols / 32 + x.count);
        int power = kind == 2 ? kg_random_below(&patch, 2 * range - 6) - range
                              : lowest + kg_random_below(&patch, 6);
        double unit = kind == 1 ? (kg_random_below(seed, 65) - 32) / 32.0
                                : (double)(int64_t)kg_random(seed) * 0x1p-63;
        if (kind == 3 && !kg_random_below(&patch, 4))
            unit *= 0;
        tensor_set(x, at, kind == 3 && !kg_random_below(seed, 500) ? NAN : ldexp(unit, power));
    }
}

static void launch(kgen_kernel *kernel, const int64_t dims[2], void **tensors, const char *chosen) {
    _Alignas(256) char workspace[256];
    memset(workspace, POISON, sizeof workspace);
    kgen_plan *plan;
    assert_ok(kgen_plan_open(kernel, dims, 2, &plan));
    assert_contains(kgen_plan_describe(plan), chosen);
    assert_ok(kgen_launch(plan, &(kgen_call){tensors, TENSORS, .workspace = workspace,
                                             .workspace_bytes = sizeof workspace}));
    kgen_plan_close(plan);
}

static void assert_right(kgen_kernel *kernel, const build *b, const int64_t dims[2], int round,
                         uint64_t *seed) {
    kg_arena arena = {0};
    float_tensor x =
        tensor_of_random_bits(&arena, b->dtype, dims[0] * dims[1], round % 4 == 1, seed);
    fill(x, dims[1], round % 5, seed);
    float scale = round % 2 ? 32 : 77.7F;
    quantized wanted = quantize_on_host(&arena, &b->how, x, dims[1], scale);

    void *tensors[TENSORS] = {x.data, b->how.is_delayed ? &scale : NULL};
    for (int i = 0; i < QUANTIZED_OUTPUTS; i++) {
        size_t room = wanted.bytes[i] + (size_t)3 * GUARD_BYTES;
        uint8_t *memory = memset(kg_arena_array(&arena, room, 1), POISON, room);
        size_t element = i == Q_FACTOR || i >= QT_FACTOR ? sizeof(float) : 1;
        tensors[FIRST_OUTPUT + i] =
            wanted.bytes[i] ? memory + GUARD_BYTES + (round % 4 == 2) * element : NULL;
    }
    launch(kernel, dims, tensors, "exact");
    for (int i = 0; i < QUANTIZED_OUTPUTS; i++) {
        const uint8_t *got = tensors[FIRST_OUTPUT + i];
        int64_t bytes = (int64_t)wanted.bytes[i];
        for (int64_t at = -GUARD_BYTES; got && at < bytes + GUARD_BYTES; at++)
            if (got[at] != (at >= 0 && at < bytes ? wanted.data[i][at] : POISON))
                fail_msg("rows=%ld cols=%ld %s, round %d: byte %ld of output %d is %#x", dims[0],
                         dims[1], options_of(b), round, at, i, got[at]);
    }
    kg_arena_free(&arena);
}

/* The caller closes both. */
static kgen_kernel *open_with(const char *device, const char *options, const char *params,
                              int64_t (*shapes)[2], int count, kgen_store **store) {
    static int databases;
    const char *db = scratch_path(text_of("%d.db", databases++));
    for (int i = 0; i < count; i++) {
        const char *problem = text_of("rows=%ld cols=%ld %s", shapes[i][0], shapes[i][1], options);
        assert_ok(plant(db, (planted){"quantize", device, problem, .params = params}));
    }
    kgen_kernel *kernel;
    assert_ok(kgen_store_open(store));
    assert_ok(kgen_store_add(*store, db, KGEN_DATABASE_LOCAL));
    assert_ok(kgen_kernel_open(*store, "quantize", options, device, &kernel));
    return kernel;
}

static void any_shape_at_any_address_is_right(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (const build *b = builds; b < builds + KG_COUNT(builds); b++) {
        int64_t shapes[ROUNDS][2];
        for (int round = 0; round < ROUNDS; round++)
            draw_shape(&b->how, round, &seed, shapes[round]);
        bool is_tiled = strstr(b->params, "tile");
        const char *params = text_of("%s block=128%s", b->params, is_tiled ? "" : " loads=2");
        kgen_store *store;
        kgen_kernel *kernel = open_with(b->device, options_of(b), params, shapes, ROUNDS, &store);
        for (int round = 0; round < ROUNDS; round++)
            assert_right(kernel, b, shapes[round], round, &seed);
        kgen_kernel_close(kernel);
        kgen_store_close(store);
    }
}

static double decoded(const uint8_t *codes, int at) {
    int code = codes[at / 2] >> at % 2 * 4;
    return (code & 8 ? -1.0 : 1.0) * narrow_value(E2M1, code & 7);
}

/* With a 6 in every block, the scales cancel and a code stands for its own value. */
static void stochastic_rounding_is_unbiased(void **state) {
    (void)state;
    enum { SIDE = 16, COUNT = SIDE * SIDE, COPIES = 16, ALL = COPIES * COUNT, KEYS = 100 };
    float x[ALL], factors[3];
    uint8_t codes[2][ALL / 2], scales[2][ALL / 16];
    double means[2][COUNT] = {0}, samples = COPIES * KEYS;
    uint64_t rng[2] = {0};
    for (int i = 0; i < ALL; i++)
        x[i] = i / SIDE % SIDE == i % SIDE ? 6 : (float)(i % COUNT * 2 - COUNT) * 6 / COUNT;
    void *tensors[] = {x,           NULL,     rng,       codes[0],    scales[0],
                       &factors[0], codes[1], scales[1], &factors[1], &factors[2]};
    kgen_store *store;
    kgen_kernel *kernel =
        open_with("cpu", "format=nvfp4 dtype=f32 colwise=1 stochastic=1", NULL, NULL, 0, &store);
    for (int key = 0; key < KEYS; key++) {
        rng[key % 2]++;
        launch(kernel, (int64_t[]){ALL / SIDE, SIDE}, tensors, "default");
        for (int i = 0; i < ALL; i++) {
            means[0][i % COUNT] += decoded(codes[0], i) / samples;
            means[1][i % COUNT] += decoded(codes[1], i % SIDE * (ALL / SIDE) + i / SIDE) / samples;
        }
    }
    for (int i = 0; i < COUNT; i++) {
        double gap = fabsf(x[i]) < 2 ? 0.5 : fabsf(x[i]) < 4 ? 1 : 2;
        double chance = fmod(fabsf(x[i]), gap) / gap;
        double five_deviations = 5 * gap * sqrt(chance * (1 - chance) / samples) + 1e-9;
        assert_true(fabs(means[0][i] - x[i]) < five_deviations);
        assert_true(fabs(means[1][i] - x[i]) < five_deviations);
    }
    assert_memory_not_equal(means[0], means[1], sizeof means[0]);
    kgen_kernel_close(kernel);
    kgen_store_close(store);
}

static void every_variant_draws_what_the_reference_draws(void **state) {
    (void)state;
    exits_with(0, shell("kgen check quantize rows=37 cols=96 format=nvfp4 stochastic=1 colwise=0,1 "
                        "--arch cpu --trials 2"));
}

static void what_the_formats_cannot_do_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"format=fp8 rowwise=0", "nothing to write"},
        {"format=mxfp4 elem=e5m2", "'elem' applies only"},
        {"format=mxfp4 elem=e4m3", "'elem' applies only"},
        {"format=nvfp4 scaling=current", "'scaling' applies only"},
        {"format=mxfp8 scaling=delayed", "'scaling' applies only"},
        {"format=nvfp4 scale_round=floor", "'scale_round' applies only"},
        {"format=mxfp8 hadamard=1", "'hadamard' applies only"},
        {"format=nvfp4 shuffle_scales=1", "'shuffle_scales' applies only"},
        {"format=mxfp8 shuffle_q=1", "'shuffle_q' applies only"},
        {"format=fp8 colwise=1 shuffle_qt=1", "'shuffle_qt' applies only"},
        {"format=mxfp4 block_2d=1", "'block_2d' applies only"},
        {"format=mxfp4 stochastic=1", "'stochastic' applies only"},
        {"format=mxfp8 elem=e4m3fnuz", "no FNUZ"},
        {"format=mxfp8 elem=e5m2fnuz", "no FNUZ"},
        {"format=mxfp4 hadamard=1 cols=24", "cols to be a multiple of 16"},
        {"format=mxfp4 hadamard=1 colwise=1 rows=24", "rows to be a multiple of 16"},
        {"format=nvfp4 hadamard=1 colwise=1 rows=24", "rows to be a multiple of 16"},
        {"format=nvfp4 hadamard=1 colwise=1 block_2d=1", "with block_2d=1"},
        {"format=nvfp4 hadamard=1", "needs colwise=1"},
        {"format=nvfp4 hadamard=1 colwise=1 dtype=f16", "needs dtype=bf16"},
        {"format=mxfp4 shuffle_q=1 rowwise=0 colwise=1", "needs rowwise=1"},
        {"format=mxfp4 shuffle_qt=1", "needs colwise=1"},
        {"format=mxfp4 shuffle_q=1 rows=8", "shuffle_q=1 needs rows"},
        {"format=mxfp4 shuffle_q=1 cols=32", "shuffle_q=1 needs rows"},
        {"format=mxfp4 shuffle_qt=1 colwise=1 rows=32", "shuffle_qt=1 needs cols"},
        {"format=mxfp4 shuffle_qt=1 colwise=1 cols=8", "shuffle_qt=1 needs cols"},
        {"format=fp8 rows=262144 cols=262144", "fewer than 2^36"}};
    kg_template *t = template_in("quantize");
    for (int i = 0; i < KG_COUNT(cases); i++) {
        const char *given = cases[i][0];
        const char *problem = text_of("%s %s %s", given, strstr(given, "rows=") ? "" : "rows=64",
                                      strstr(given, "cols=") ? "" : "cols=64");
        assert_fails(kg_problem_parse(t, target_named("cpu"), problem, &(kg_settings){0}),
                     KGEN_ERROR_INVALID, cases[i][1]);
    }
    kg_template_free(t);
}

static void gfx950_converts_in_hardware_loads_16_bytes_and_spills_nothing(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"format=mxfp4", "v_cvt_scalef32_pk_fp4_bf16"},
        {"format=mxfp4 colwise=1 hadamard=1 shuffle_scales=1 shuffle_q=1 shuffle_qt=1",
         "v_cvt_scalef32_pk_fp4_f32"},
        {"format=mxfp8 colwise=1", "v_cvt_pk_fp8_f32"}};
    require_compiler(kg_compiler_for(target_named("gfx950")));
    for (int i = 0; i < KG_COUNT(cases); i++) {
        ran shown =
            shell("kgen explain quantize rows=8192 cols=8192 %s --arch gfx950 --disassembly",
                  cases[i][0]);
        assert_contains(exits_with(0, shown).out, cases[i][1]);
        assert_contains(shown.out, "global_load_dwordx4");
        assert_null(strstr(shown.out, "scratch_"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shape_at_any_address_is_right),
        cmocka_unit_test(stochastic_rounding_is_unbiased),
        cmocka_unit_test(every_variant_draws_what_the_reference_draws),
        cmocka_unit_test(what_the_formats_cannot_do_is_refused),
        cmocka_unit_test(gfx950_converts_in_hardware_loads_16_bytes_and_spills_nothing),
    };
    return run_test_group(tests);
}
