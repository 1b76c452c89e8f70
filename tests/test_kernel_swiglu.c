/* swiglu on the CPU targets, through the public API, against doubles on the host. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/float_tensor.h"
#include "tests/support/manifests.h"
#include "tests/support/planting.h"

typedef struct {
    const char *device;
    const float_format *format;
    bool is_chunked, limit_after;
    const char *params; /* NULL for the defaults */
} build;

typedef struct {
    int64_t rows, inter;
    int x_offset, y_offset;
    float alpha, beta, limit;
} problem;

static const char *options_of(const build *b) {
    return text_of("dtype=%s layout=%s limit_after_activation=%d", b->format->name,
                   b->is_chunked ? "chunked" : "interleaved", b->limit_after);
}

static void assert_element(const build *b, const problem *p, float_tensor x, float_tensor y,
                           int64_t at) {
    int64_t gate_at = b->is_chunked ? at + at / p->inter * p->inter : 2 * at;
    double gate = tensor_value(x, gate_at);
    double up = tensor_value(x, gate_at + (b->is_chunked ? p->inter : 1));
    double v = b->limit_after ? gate : fmin(gate, p->limit), power = -p->alpha * v;
    double activated = fmin(v / (1 + exp(power)), b->limit_after ? p->limit : INFINITY);
    double factor = fmax(-p->limit, fmin(up, p->limit)) + p->beta, exact = activated * factor;
    /* The exponential magnifies its argument's rounding, until it overflows and 0 comes out. */
    double error = fabs(exact) * (power > 87 ? 1.01 : FLT_EPSILON * (4 + 2 * fmax(power, 0))) +
                   FLT_TRUE_MIN * fabs(factor);
    if (!tensor_holds(y, at, exact, error))
        fail_msg(
            "%s rows=%ld inter=%ld alpha=%g beta=%g limit=%g: y[%ld] of %a and %a is %a, not %a",
            options_of(b), p->rows, p->inter, p->alpha, p->beta, p->limit, at, gate, up,
            tensor_value(y, at), exact);
}

/* A quarter of the inputs are any finite value, and the rest are where the curve bends. */
static void assert_right(kgen_kernel *kernel, const build *b, const problem *p, uint64_t *seed) {
    kg_arena arena = {0};
    int64_t count = p->rows * p->inter;
    float_tensor x = tensor_of_random_bits(&arena, b->format, 2 * count, p->x_offset, seed);
    float_tensor y = tensor_of_random_bits(&arena, b->format, count, p->y_offset, seed);
    for (int64_t at = 0; at < x.count; at++)
        if (kg_random_below(seed, 4) || !isfinite(tensor_value(x, at)))
            tensor_set(x, at, (kg_random_below(seed, 20001) - 10000) / 999.0);
    kgen_plan *plan;
    assert_ok(kgen_plan_open(kernel, (int64_t[]){p->rows, p->inter}, 2, &plan));
    assert_contains(kgen_plan_describe(plan), b->params ? b->params : "default");
    assert_ok(kgen_launch(plan, &(kgen_call){(void *[]){x.data, y.data}, 2,
                                             (double[]){p->alpha, p->beta, p->limit},
                                             .scalar_count = 3}));
    kgen_plan_close(plan);
    for (int64_t at = 0; at < count; at++)
        assert_element(b, p, x, y, at);
    assert_guards_are_whole(y);
    kg_arena_free(&arena);
}

static problem draw_problem(int round, uint64_t *seed) {
    static const float scalars[][3] = {{1, 0, INFINITY}, {1.702F, 1, 7},    {1, 0, 4},
                                       {1, 0, 0},        {-0.5F, -2, 1.5F}, {0, 0.25F, 1e30F},
                                       {FLT_MAX, 0, 3}};
    const float *chosen = scalars[round % KG_COUNT(scalars)];
    int inter = 1 + kg_random_below(seed, 1 << kg_random_below(seed, 11));
    problem p = {1 + kg_random_below(seed, 20), kg_random_below(seed, 2) ? inter : 8 * inter,
                 .alpha = chosen[0], chosen[1], chosen[2]};
    p.x_offset = round % 4 == 1;
    p.y_offset = round % 8 == 2;
    if (round < 2) {
        p.rows = round ? 65537 : 1;
        p.inter = 1;
    }
    return p;
}

static void run_problems(const build *b, const problem *problems, int count, uint64_t *seed) {
    kgen_store *store;
    kgen_kernel *kernel;
    const char *db = scratch_path(text_of("%s.db", options_of(b)));
    for (const problem *p = problems; b->params && p < problems + count; p++) {
        const char *arguments = text_of("rows=%ld inter=%ld %s", p->rows, p->inter, options_of(b));
        assert_ok(plant(db, (planted){"swiglu", b->device, arguments, .params = b->params}));
    }
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_store_add(store, db, KGEN_DATABASE_LOCAL));
    assert_ok(kgen_kernel_open(store, "swiglu", options_of(b), b->device, &kernel));
    for (int i = 0; i < count; i++)
        assert_right(kernel, b, &problems[i], seed);
    kgen_kernel_close(kernel);
    kgen_store_close(store);
}

static void any_shape_at_any_address_is_right(void **state) {
    (void)state;
    static const build builds[] = {
        {"cpu", &format_bf16, false, false, NULL},
        {"cpu64", &format_bf16, true, true, NULL},
        {"cpu", &format_f32, true, false, "vector=4 block=128 unroll=2"},
        {"cpu64", &format_f32, false, true, "vector=2 block=128 unroll=4"},
        {"cpu", &format_f16, false, true, "vector=8 block=256 unroll=1"},
        {"cpu64", &format_f16, true, false, "vector=8 block=128 unroll=2"},
    };
    uint64_t seed = 1;
    for (const build *b = builds; b < builds + KG_COUNT(builds); b++) {
        problem problems[56];
        for (int round = 0; round < KG_COUNT(problems); round++)
            problems[round] = draw_problem(round, &seed);
        run_problems(b, problems, KG_COUNT(problems), &seed);
    }
}

static void blocks_take_several_tiles_when_the_grid_is_full(void **state) {
    (void)state;
    static const build b = {"cpu", &format_bf16, true, false, "vector=1 block=64 unroll=1"};
    run_problems(&b, &(problem){1100, 1001, .alpha = 1, .limit = 5}, 1, &(uint64_t){2});
}

static void arguments_outside_the_contract_are_refused(void **state) {
    (void)state;
    static const char *const cases[] = {
        "rows=0",     "inter=0",   "dtype=f64", "layout=split", "limit_after_activation=2",
        "alpha=inf",  "alpha=nan", "beta=-inf", "beta=1e+39",   "limit=-1",
        "limit=-inf", "limit=nan"};
    kg_template *t = template_in("swiglu");
    kg_settings unused;
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(kg_problem_parse(t, target_named("cpu"), cases[i], &unused),
                     KGEN_ERROR_INVALID, text_of("%s is not", cases[i]));
    kg_template_free(t);
}

static void gfx950_loads_16_bytes_and_spills_nothing(void **state) {
    (void)state;
    require_compiler(kg_compiler_for(target_named("gfx950")));
    for (int is_chunked = 0; is_chunked < 2; is_chunked++) {
        ran shown = shell("kgen explain swiglu rows=8192 inter=4096 layout=%s --arch gfx950 "
                          "--disassembly",
                          is_chunked ? "chunked" : "interleaved");
        assert_contains(exits_with(0, shown).out, "global_load_dwordx4");
        assert_null(strstr(shown.out, "scratch_"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shape_at_any_address_is_right),
        cmocka_unit_test(blocks_take_several_tiles_when_the_grid_is_full),
        cmocka_unit_test(arguments_outside_the_contract_are_refused),
        cmocka_unit_test(gfx950_loads_16_bytes_and_spills_nothing),
    };
    return run_test_group(tests);
}
