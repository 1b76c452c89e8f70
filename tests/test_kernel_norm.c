/* norm on the CPU targets, through the public API. Statistics and y are compared with doubles on
 * the host, and quantised results with those of `quantize` on the host's y. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/float_tensor.h"
#include "tests/support/manifests.h"
#include "tests/support/planting.h"

/* From SCALE on, quantize has the same tensors, after its x. */
enum { X, GAMMA, BETA, MEAN, RSTD, Y, SCALE, RNG, FIRST_RESULT, TENSOR_COUNT = FIRST_RESULT + 7 };
enum { ROUNDS = 24, GUARD_BYTES = 64 };

typedef struct {
    const char *device;
    const float_format *dtype;
    bool is_layer, zero_centered;
    const char *params, *quantizing; /* NULL for format=none */
    int most_cols, cols_unit;
} build;

typedef struct {
    const build *b;
    int64_t rows, cols;
    float eps;
    float_tensor t[SCALE];
} problem;

static const char *options_of(const build *b) {
    return text_of("kind=%s zero_centered=%d dtype=%s %s", b->is_layer ? "layer" : "rms",
                   b->zero_centered, b->dtype->name, b->quantizing ? b->quantizing : "");
}

static const char *arguments_of(const problem *p) {
    return text_of("rows=%ld cols=%ld %s", p->rows, p->cols, options_of(p->b));
}

static double noise(uint64_t *seed) {
    return (kg_random_below(seed, 20001) - 10000) / 5000.0;
}

/* Far from zero, with squares past f16's range, below eps, all zero, or with one non-finite. */
static void fill_row(const problem *p, int64_t row, uint64_t *seed) {
    static const double kinds[][2] = {{0, 1}, {300, 1}, {0, 3e4}, {0, 1e-3}, {0, 0}, {-2, 5}};
    const double *kind = kinds[kg_random_below(seed, KG_COUNT(kinds))];
    for (int64_t col = 0; col < p->cols; col++)
        tensor_set(p->t[X], row * p->cols + col, kind[0] + kind[1] * noise(seed));
    if (kg_random_below(seed, 12) == 0)
        tensor_set(p->t[X], row * p->cols + kg_random_below(seed, (int)p->cols),
                   row % 2 ? NAN : -INFINITY);
}

/* Every third problem has one tensor that is offset by an element. */
static problem draw_problem(kg_arena *arena, const build *b, int round, uint64_t *seed) {
    int cols = 1 + kg_random_below(seed, 1 + ((b->most_cols - 1) >> kg_random_below(seed, 4)));
    int unit = round % 4 == 1 ? b->cols_unit : 16;
    problem p = {b, 1 + kg_random_below(seed, 1 + 20000 / b->most_cols),
                 (int64_t)(cols + unit - 1) / unit * unit, .eps = round % 5 ? 1e-5F : 0};
    if (round == 0) {
        p.rows = 1;
        p.cols = b->cols_unit;
    }
    const int64_t counts[] = {p.rows * p.cols, p.cols, p.cols, p.rows, p.rows, p.rows * p.cols};
    for (int i = X; i <= Y; i++)
        p.t[i] = tensor_of_random_bits(arena, i == MEAN || i == RSTD ? &format_f32 : b->dtype,
                                       counts[i], round % 3 == 2 && round / 3 % SCALE == i, seed);
    for (int64_t col = 0; col < p.cols; col++) {
        tensor_set(p.t[GAMMA], col, noise(seed));
        tensor_set(p.t[BETA], col, noise(seed));
    }
    for (int64_t row = 0; row < p.rows; row++)
        fill_row(&p, row, seed);
    return p;
}

static void launch(kg_arena *arena, kgen_kernel *kernel, const problem *p, const char *params,
                   kgen_call call) {
    kgen_plan *plan;
    assert_ok(kgen_plan_open(kernel, (int64_t[]){p->rows, p->cols}, 2, &plan));
    assert_contains(kgen_plan_describe(plan), params);
    call.workspace_bytes = kgen_plan_workspace_bytes(plan);
    char *memory = kg_arena_array(arena, call.workspace_bytes + KG_WORKSPACE_ALIGNMENT, 1);
    assert_non_null(memory);
    call.workspace = memory + -(uintptr_t)memory % KG_WORKSPACE_ALIGNMENT;
    memset(call.workspace, 0x7e, call.workspace_bytes);
    assert_ok(kgen_launch(plan, &call));
    kgen_plan_close(plan);
}

static void assert_statistics(const problem *p, int64_t row) {
    double sum = 0, size = 0, squares = 0, cols = (double)p->cols;
    double mean = p->b->is_layer ? tensor_value(p->t[MEAN], row) : 0;
    for (int64_t at = row * p->cols; at < (row + 1) * p->cols; at++) {
        double x = tensor_value(p->t[X], at);
        sum += x;
        size += fabs(x);
        squares += (x - mean) * (x - mean);
    }
    double rstd = 1 / sqrt(squares / cols + p->eps);
    if (isfinite(size) && (!tensor_holds(p->t[RSTD], row, rstd, 2e-6 * rstd) ||
                           (p->b->is_layer && fabs(mean - sum / cols) > 2e-6 * size / cols)))
        fail_msg("%s: row %ld has mean %a and rstd %a, not %a and %a", arguments_of(p), row, mean,
                 tensor_value(p->t[RSTD], row), sum / cols, rstd);
}

/* Works out y from the kernel's statistics. It is stored if the kernel had none to write. */
static void assert_y(const problem *p, int64_t row) {
    const build *b = p->b;
    float mean = b->is_layer ? (float)tensor_value(p->t[MEAN], row) : 0;
    float rstd = (float)tensor_value(p->t[RSTD], row);
    bool is_finite = true, has_nan = false;
    for (int64_t col = 0, at = row * p->cols; col < p->cols; col++, at++) {
        float x = (float)tensor_value(p->t[X], at), normal = (x - mean) * rstd;
        float gain = (float)(tensor_value(p->t[GAMMA], col) + b->zero_centered);
        float y =
            b->is_layer ? fmaf(normal, gain, (float)tensor_value(p->t[BETA], col)) : normal * gain;
        is_finite &= isfinite(x) != 0;
        has_nan |= isnan(y) != 0;
        if (b->quantizing)
            tensor_set(p->t[Y], at, y);
        else if (!tensor_holds(p->t[Y], at, y, 0))
            fail_msg("%s: y[%ld] is %a, not %a", arguments_of(p), at, tensor_value(p->t[Y], at), y);
    }
    assert_true(is_finite || has_nan);
}

/* Gives each of the quantiser's tensors that the problem has the same contents in both sets. */
static void allocate_quantized(kg_arena *arena, const kg_template *t, const problem *p,
                               void **sets[2], size_t *sizes) {
    kg_settings settings;
    assert_ok(kg_problem_parse(t, target_named("cpu"), arguments_of(p), &settings));
    for (int i = SCALE; i < TENSOR_COUNT; i++) {
        kg_layout layout;
        assert_ok(kg_tensor_layout(&t->tensors[i], settings.slots, &layout));
        sizes[i] = layout.present ? layout.bytes + GUARD_BYTES : 0;
        for (int set = 0; set < 2 && sizes[i]; set++) {
            char *memory = kg_arena_array(arena, sizes[i] + 1, 1);
            assert_non_null(memory);
            sets[set][i] = memory + (layout.dtype->bytes == 1 && p->rows % 2);
            memset(sets[set][i], 0x42, sizes[i]); /* as a scale, about 48 */
        }
    }
}

static void assert_right(kg_arena *arena, const kg_template *t, kgen_kernel *norm,
                         kgen_kernel *quantize, const problem *p) {
    void *got[TENSOR_COUNT] = {0}, *wanted[TENSOR_COUNT] = {[Y] = p->t[Y].data};
    size_t sizes[TENSOR_COUNT];
    allocate_quantized(arena, t, p, (void **[]){got, wanted}, sizes);
    for (int i = X; i <= Y; i++)
        if (i == Y ? !quantize : p->b->is_layer || (i != BETA && i != MEAN))
            got[i] = p->t[i].data;
    launch(arena, norm, p, p->b->params,
           (kgen_call){got, TENSOR_COUNT, (double[]){p->eps}, .scalar_count = 1});
    for (int64_t row = 0; row < p->rows; row++) {
        assert_statistics(p, row);
        assert_y(p, row);
    }
    for (int i = MEAN; i <= Y; i++)
        assert_guards_are_whole(p->t[i]);
    if (!quantize)
        return;
    launch(arena, quantize, p, "", (kgen_call){wanted + Y, .tensor_count = TENSOR_COUNT - Y});
    for (int i = FIRST_RESULT; i < TENSOR_COUNT; i++)
        if (sizes[i] && memcmp(got[i], wanted[i], sizes[i]) != 0)
            fail_msg("%s: %s differs from quantize's", arguments_of(p), t->tensors[i].name);
}

static void run_build(const kg_template *t, const build *b, uint64_t *seed) {
    kg_arena arena = {0};
    problem problems[ROUNDS];
    const char *db = scratch_path("norm.db");
    for (int round = 0; round < ROUNDS; round++) {
        problems[round] = draw_problem(&arena, b, round, seed);
        assert_ok(plant(
            db, (planted){"norm", b->device, arguments_of(&problems[round]), .params = b->params}));
    }
    kgen_store *store;
    kgen_kernel *norm, *quantize = NULL;
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_store_add(store, db, KGEN_DATABASE_LOCAL));
    assert_ok(kgen_kernel_open(store, "norm", options_of(b), b->device, &norm));
    if (b->quantizing)
        assert_ok(kgen_kernel_open(store, "quantize",
                                   text_of("dtype=%s %s", b->dtype->name, b->quantizing), b->device,
                                   &quantize));
    for (int round = 0; round < ROUNDS; round++)
        assert_right(&arena, t, norm, quantize, &problems[round]);
    kgen_kernel_close(quantize);
    kgen_kernel_close(norm);
    kgen_store_close(store);
    kg_arena_free(&arena);
}

static void run_builds(const build *builds, int count) {
    kg_template *t = template_in("norm");
    uint64_t seed = 1;
    for (int i = 0; i < count; i++)
        run_build(t, &builds[i], &seed);
    kg_template_free(t);
}

/* The widest rows of each build are too long to hold. */
static void any_shape_at_any_address_is_right(void **state) {
    (void)state;
    static const build builds[] = {
        {"cpu", &format_bf16, false, false, "norm_team=128 norm_loads=2", NULL, 5000, 1},
        {"cpu64", &format_f16, true, true, "norm_team=8 norm_loads=2", NULL, 300, 1},
        {"cpu64", &format_f32, true, false, "norm_team=256 norm_loads=1", NULL, 3000, 1},
    };
    run_builds(builds, KG_COUNT(builds));
}

static void quantized_results_are_those_of_quantize(void **state) {
    (void)state;
    static const build builds[] = {
        {"cpu", &format_bf16, true, true, "norm_team=4 norm_loads=1", "format=mxfp8", 200, 1},
        {"cpu64", &format_f32, false, false, "norm_run=16 norm_team=64 norm_loads=1",
         "format=mxfp4 hadamard=1 shuffle_scales=1", 1000, 16},
        {"cpu", &format_f16, true, false, "norm_team=64 norm_loads=1", "format=fp8 scaling=delayed",
         500, 1},
        {"cpu64", &format_bf16, false, true, "norm_team=32 norm_loads=1",
         "format=nvfp4 stochastic=1", 240, 1},
    };
    run_builds(builds, KG_COUNT(builds));
}

static void the_check_refuses_results_that_are_nearly_right(void **state) {
    (void)state;
    static const char *const cases[][4] = {
        {"row.cuh", "s/quick_divide(1, float(p.cols))/1 \\/ (p.cols - 1.0f)/", "", "rstd is wrong"},
        {"plain.cu", "s/if (team_row() < rows)/run.words[1] |= 1; &/", "", "y is wrong"},
        {"fused.cu", "s/result.put(/run.words[1] |= 1; &/", "format=mxfp8", "q is wrong"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        const char *copy = scratch_path(text_of("spoiled%d", i));
        ran checked = shell("cp -r templates/norm %s && sed -i '%s' %s/%s && "
                            "kgen check %s rows=2 cols=8192 %s --trials 1 --arch cpu 2>&1",
                            copy, cases[i][1], copy, cases[i][0], copy, cases[i][2]);
        assert_contains(exits_with(1, checked).out, cases[i][3]);
    }
}

static void arguments_outside_the_contract_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"eps=-1e-09", "eps=-1e-09 is not"},
                                           {"eps=inf", "eps=inf is not"},
                                           {"eps=1e+39", "eps=1e+39 is not"},
                                           {"eps=nan", "eps=nan is not"},
                                           {"kind=batch", "kind=batch is not"},
                                           {"colwise=1", "'colwise' applies only"},
                                           {"rowwise=0", "'rowwise' applies only"},
                                           {"scaling=delayed", "'scaling' applies only"},
                                           {"format=mxfp8 rowwise=0", "nothing to write"},
                                           {"format=mxfp8 elem=e4m3fnuz", "FNUZ"},
                                           {"format=mxfp4 hadamard=1", "multiple of 16"}};
    kg_template *t = template_in("norm");
    kg_settings unused;
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(kg_problem_parse(t, target_named("cpu"),
                                      text_of("rows=3 cols=40 %s", cases[i][0]), &unused),
                     KGEN_ERROR_INVALID, cases[i][1]);
    kg_template_free(t);
}

static void gfx950_loads_16_bytes_and_spills_nothing(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"cols=18432 kind=layer", "global_store_dwordx4"},
                                           {"cols=8192 format=mxfp4", "v_cvt_scalef32_pk_fp4"}};
    require_compiler(kg_compiler_for(target_named("gfx950")));
    for (int i = 0; i < KG_COUNT(cases); i++) {
        ran shown =
            shell("kgen explain norm rows=8192 %s --arch gfx950 --disassembly", cases[i][0]);
        assert_contains(exits_with(0, shown).out, "global_load_dwordx4");
        assert_contains(shown.out, cases[i][1]);
        assert_null(strstr(shown.out, "scratch_"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shape_at_any_address_is_right),
        cmocka_unit_test(quantized_results_are_those_of_quantize),
        cmocka_unit_test(the_check_refuses_results_that_are_nearly_right),
        cmocka_unit_test(arguments_outside_the_contract_are_refused),
        cmocka_unit_test(gfx950_loads_16_bytes_and_spills_nothing),
    };
    return run_test_group(tests);
}
