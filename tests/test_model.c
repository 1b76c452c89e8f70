/* The cost model's common sense, and the small problems that stand in for large ones. */
#include "base/random.h"
#include "tests/support/manifests.h"
#include "tuner/model.h"
#include "tuner/shrink.h"

static kg_footprint footprint;

static double time_of(const kg_template *t, const char *arch, const kg_settings *variant) {
    double time;
    assert_ok(kg_model_time(&kg_fitted_model, t, target_named(arch), variant, &footprint, &time));
    return time;
}

static double time_on_paper(const kg_template *t, const char *arch, const char *arguments,
                            const char *params) {
    kg_settings variant = variant_of(t, arch, arguments, params);
    assert_ok(kg_footprint_on_paper(t, target_named(arch), &variant, &footprint));
    return time_of(t, arch, &variant);
}

static void more_work_takes_longer_and_nothing_beats_the_memory(void **state) {
    (void)state;
    kg_template *t = template_in("topk");
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        const char *arch = round % 2 ? "gfx950" : "sm_90";
        int rows = 1 + kg_random_below(&seed, 5000), cols = 4096 + kg_random_below(&seed, 200000);
        const char *params = "path=stream block=512 capacity=4096 sample=2 occupancy=2";
        double time = time_on_paper(t, arch, text_of("rows=%d cols=%d k=99", rows, cols), params);
        assert_true(time * 1e3 * target_named(arch)->gigabytes_per_second > 4.0 * rows * cols);
        assert_true(
            time < time_on_paper(t, arch, text_of("rows=%d cols=%d k=99", 2 * rows, cols), params));
        assert_true(
            time < time_on_paper(t, arch, text_of("rows=%d cols=%d k=99", rows, 2 * cols), params));
    }
    kg_template_free(t);
}

static void a_row_is_split_only_when_rows_are_few(void **state) {
    (void)state;
    kg_template *t = template_in("topk");
    const char *few = "rows=1 cols=1000000 k=2048", *many = "rows=4096 cols=32768 k=2048";
    assert_true(time_on_paper(t, "gfx950", few, "path=parts") <
                time_on_paper(t, "gfx950", few, "path=stream"));
    assert_true(time_on_paper(t, "gfx950", many, "path=parts") >
                time_on_paper(t, "gfx950", many, "path=stream"));
    kg_template_free(t);
}

static void compiled_figures_count_even_with_no_stated_cost(void **state) {
    (void)state;
    kg_template *t =
        template_with("stages: [{entry: run, grid: n / 256, block: 256, args: [y]}]", "");
    kg_settings variant = variant_of(t, "gfx950", "n=4000000", NULL);
    assert_ok(kg_footprint_on_paper(t, target_named("gfx950"), &variant, &footprint));
    kg_resources *r = &footprint.resources[0], usual = {.resident_blocks = 8, .mix = {100}};
    footprint.is_compiled = true;
    *r = usual;
    double time = time_of(t, "gfx950", &variant);
    int *figures[] = {&r->mix[KG_MIX_OTHER], &r->mix[KG_MIX_LOCAL], &r->mix[KG_MIX_BARRIER]};
    for (int i = 0; i < KG_COUNT(figures); i++, *r = usual) {
        *figures[i] += 10;
        assert_true(time_of(t, "gfx950", &variant) > time);
    }
    r->resident_blocks = 1;
    assert_true(time_of(t, "gfx950", &variant) > time);
    kg_template_free(t);
}

static void products_want_large_tiles_but_enough_of_them(void **state) {
    (void)state;
    kg_template *t = template_with(
        "params: {tile: [32, 256], waves: [4, 1]}\n"
        "let: {tiles: 'ceil_div(n, tile) * ceil_div(n, tile)'}\n"
        "stages: [{entry: run, grid: tiles, block: 64 * waves, occupancy: 1, args: [y], cost: {\n"
        "  matrix: 2 * tiles * tile * tile * n, cache_bytes: 4 * tiles * tile * n,\n"
        "  instructions: 1, waits: 0}}]",
        "");
    double large = time_on_paper(t, "gfx950", "n=8192", "tile=256");
    double peak_us = 2 * 8192e-9 * 8192 * 8192 / 2.517; /* 2517 TFLOP/s */
    assert_true(large > peak_us && large < 2 * peak_us);
    assert_true(time_on_paper(t, "gfx950", "n=8192", "tile=32") > 2 * large);
    assert_true(time_on_paper(t, "gfx950", "n=8192", "tile=256 waves=1") > 2 * large);
    assert_true(time_on_paper(t, "gfx942", "n=8192", "tile=256") > 1.5 * large);
    assert_true(time_on_paper(t, "gfx950", "n=512", "tile=32") <
                time_on_paper(t, "gfx950", "n=512", "tile=256"));
    kg_template_free(t);
}

static const char *shrunk(const kg_template *t, const char *arguments, const char *params) {
    kg_settings variant = variant_of(t, "gfx950", arguments, params), small;
    size_t bytes;
    assert_ok(kg_shrink(t, target_named("gfx950"), &variant, 2 << 20, &small, &bytes));
    return settings_text(t, &small, t->dims);
}

static void shrinking_drops_blocks_first_and_keeps_the_code(void **state) {
    (void)state;
    kg_template *t = template_in("topk");
    assert_string_equal(shrunk(t, "rows=4096 cols=32768 k=2048", "path=stream"),
                        "rows=3 cols=32768 k=2048 page_size=0 pages=0");
    assert_string_equal(shrunk(t, "rows=1 cols=4000000 k=9 page_size=64", "path=parts"),
                        "rows=1 cols=500001 k=9 page_size=64 pages=7813");
    kg_template_free(t);

    t = template_with("constants: {is_large: n > 3000000}", "IS_LARGE");
    assert_string_equal(shrunk(t, "n=16000000", NULL), "n=4000001");
    kg_template_free(t);

    t = template_with("constants: {is_whole: n % 256 == 0}", "IS_WHOLE");
    assert_string_equal(shrunk(t, "n=16000256", NULL), "n=524288");
    kg_template_free(t);
}

static void shrinking_leaves_three_blocks_along_each_dim(void **state) {
    (void)state;
    kg_template *t = template_with(
        "dims: {m: {}, n: {}}\n"
        "tensors: {y: {dtype: f32, shape: [m, n], role: out}}\n"
        "stages: [{entry: run, grid: 'ceil_div(m, 64) * ceil_div(n, 128)', block: 64, args: [y]}]",
        "");
    assert_string_equal(shrunk(t, "m=8192 n=8192", NULL), "m=129 n=257");
    assert_string_equal(shrunk(t, "m=100 n=8192", NULL), "m=100 n=257");
    kg_template_free(t);
}

static void shrinking_keeps_a_products_tiles_full(void **state) {
    (void)state;
    kg_template *t = template_in("gemm");
    assert_string_equal(shrunk(t, "m=128 n=16384 k=53248 format=mxfp4 shuffle_b=1",
                               "path=tiled tile_m=128 tile_n=256 split=4"),
                        "m=128 n=1024 k=1664");
    kg_template_free(t);
}

/* These paths compile for an expert's size, so only their number can shrink. */
static void shrinking_leaves_few_of_many_experts(void **state) {
    (void)state;
    kg_template *t = template_in("moe");
    const char *problem = "tokens=16 hidden=2560 inter=768 experts=512 top_k=8";
    assert_contains(shrunk(t, problem, "path=gemv"), "experts=8 ");
    assert_contains(shrunk(t, problem, "path=skinny"), "experts=8 ");
    kg_template_free(t);
}

static void a_problem_moves_to_the_cpu_target_only_with_the_same_tensors(void **state) {
    (void)state;
    kg_template *t = template_with(
        "tensors: {y: {dtype: f32, shape: ['n > 5 ? target.max_cluster : 1'], role: out}}", "");
    const kg_target *cpu = target_named("cpu64");
    kg_settings same = variant_of(t, "gfx950", "n=5", NULL),
                other = variant_of(t, "gfx950", "n=6", NULL), moved;
    assert_ok(kg_problem_transfer(t, cpu, &same, &moved));
    assert_int_equal(moved.slots[KG_SLOT_MULTIPROCESSORS], cpu->multiprocessors);
    assert_fails(kg_problem_transfer(t, cpu, &other, &moved), KGEN_ERROR_INVALID,
                 "'y' is not the same");
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_work_takes_longer_and_nothing_beats_the_memory),
        cmocka_unit_test(a_row_is_split_only_when_rows_are_few),
        cmocka_unit_test(compiled_figures_count_even_with_no_stated_cost),
        cmocka_unit_test(products_want_large_tiles_but_enough_of_them),
        cmocka_unit_test(shrinking_drops_blocks_first_and_keeps_the_code),
        cmocka_unit_test(shrinking_leaves_three_blocks_along_each_dim),
        cmocka_unit_test(shrinking_keeps_a_products_tiles_full),
        cmocka_unit_test(shrinking_leaves_few_of_many_experts),
        cmocka_unit_test(a_problem_moves_to_the_cpu_target_only_with_the_same_tensors),
    };
    return run_test_group(tests);
}
