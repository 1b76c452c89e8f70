/* The search where stages are tuned apart, on made-up times. */
#include <math.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tuner/search.h"

/* Each of 2 paths and 2 tiles has 64 settings of each stage: 16,384 variants, and a sum of 508. */
#define EIGHT "[1, 2, 3, 4, 5, 6, 7, 8]"
static const char *const two_products =
    "params:\n  path: [slow, fast]\n  tile: [1, 2]\n"
    "  a0: {values: " EIGHT ", default: \"path == fast ? 2 : 1\"}\n  a1: " EIGHT "\n"
    "  b0: {values: " EIGHT ", default: \"path == fast ? 3 : 1\"}\n  b1: " EIGHT "\nstages:\n"
    "  - {entry: first, grid: tile, block: 32, args: [path == fast, a0, a1]}\n"
    "  - {entry: second, grid: tile, block: 32, args: [path == fast, b0, b1]}";

enum { PATH, TILE, A0, A1, B0, B1 };
enum { SUM = 4 * 127, MOST_TRIALS = 2 * SUM };

typedef double objective(const uint8_t *choice);

typedef struct {
    objective *time_of;
    int trials, pending;
    uint64_t seed;
    double noise;
    bool is_untimed;
    const kg_point *earlier;
    int earlier_count;
} plan;

typedef struct {
    kg_point points[MOST_TRIALS];
    int count;
    double best;
} run;

/* Every point must be legal, and new. */
static run *search(plan p) {
    run *r = kg_arena_array(&test_arena, 1, sizeof *r);
    assert_non_null(r);
    kg_template *t = template_with(two_products, "");
    const kg_target *target = target_named("cpu");
    kg_arena arena = {0};
    kg_settings problem, variant;
    kg_search *s;
    assert_ok(kg_problem_parse(t, target, "n=5", &problem));
    kg_search_request request = {t, target, &problem, p.seed, p.trials, !p.is_untimed};
    assert_ok(kg_search_open(&arena, &request, &s));
    assert_int_equal(kg_search_size(s), p.is_untimed ? 4 * 64 : SUM);
    for (int i = 0; i < p.earlier_count; i++) {
        assert_true(kg_search_claim(s, &p.earlier[i]));
        kg_search_report(s, &p.earlier[i], p.time_of(p.earlier[i].choice));
    }
    r->best = INFINITY;
    for (int reported = 0;;) {
        kg_point *point = &r->points[r->count];
        bool is_picked = r->count < p.trials && kg_search_next(s, point);
        if (is_picked) {
            assert_ok(kg_point_variant(t, target, &problem, point, &variant));
            assert_false(kg_search_claim(s, point));
            r->count++;
        } else if (reported == r->count) {
            break;
        }
        if (is_picked && r->count - reported <= p.pending)
            continue;
        point = &r->points[reported++];
        double time = p.time_of(point->choice);
        r->best = fmin(r->best, time);
        if (!p.is_untimed)
            kg_search_report(s, point, time * (1 + p.noise * kg_random_below(&p.seed, 100) / 100));
    }
    kg_arena_free(&arena);
    kg_template_free(t);
    return r;
}

/* With no pattern to learn. It is 1 for one setting alone. */
static double rugged_stage(int family, int x, int y, int best) {
    uint64_t state = (uint64_t)family * 64 + (uint64_t)x * 8 + (uint64_t)y + (uint64_t)best * 999;
    return 8 * x + y == best ? 1 : 1.1 + kg_random_below(&state, 1000) / 1000.0;
}

static double rugged(const uint8_t *c) {
    int family = 2 * c[PATH] + c[TILE];
    return rugged_stage(family, c[A0], c[A1], 13 + family) +
           rugged_stage(family, c[B0], c[B1], 50 - family) + (family == 3 ? 0 : 0.05);
}

/* The stages hide a part of each other. */
static double overlapping(const uint8_t *c) {
    int family = 2 * c[PATH] + c[TILE];
    return hypot(rugged_stage(family, c[A0], c[A1], 13), rugged_stage(family, c[B0], c[B1], 50)) *
           M_SQRT2;
}

/* Half of each stage fails, and so do both defaults. */
static double half_broken(const uint8_t *c) {
    return c[A1] < 4 && c[A0] != 2 ? INFINITY : c[B0] < 4 ? INFINITY : rugged(c);
}

static double hopeless(const uint8_t *c) {
    (void)c;
    return INFINITY;
}

static double smooth(const uint8_t *c) {
    double first = 1 + 0.1 * fabs(c[A0] - 5.0) + 0.1 * fabs(c[A1] - 6.0);
    double second = 1 + 0.1 * fabs(c[B0] - 6.0) + 0.1 * fabs(c[B1] - 3.0);
    return (first + second) * (c[PATH] ? 1 : 1.5) * (c[TILE] ? 1 : 1.1);
}

static void the_sum_of_the_stages_finds_the_best_of_their_product(void **state) {
    (void)state;
    objective *const objectives[] = {rugged, overlapping, half_broken};
    for (int round = 0; round < 12; round++) {
        run *r = search((plan){objectives[round % 3], MOST_TRIALS, .pending = round % 2 * 20,
                               .seed = (uint64_t)round, .noise = round < 6 ? 0 : 0.02});
        assert_float_equal(r->best, 2, 1e-6);
        assert_in_range(r->count, SUM, SUM * 5 / 4);
    }
}

static void it_ends_when_everything_fails(void **state) {
    (void)state;
    assert_in_range(search((plan){hopeless, .trials = MOST_TRIALS})->count, SUM, 3 * SUM / 2 + 8);
}

static void a_short_search_starts_each_path_and_improves_both_stages(void **state) {
    (void)state;
    for (int pending = 0; pending <= 20; pending += 20) {
        int found = 0;
        for (uint64_t seed = 0; seed < 5; seed++) {
            run *r = search((plan){smooth, 60 + 4 * pending, pending, .seed = seed});
            assert_memory_equal(r->points, ((kg_point[]){{{0}}, {{1, 0, 1, 0, 2}}}),
                                2 * sizeof(kg_point));
            found += r->best == 2;
        }
        assert_in_range(found, 4, 5);
    }
}

static void gains_of_earlier_trials_are_joined(void **state) {
    (void)state;
    const kg_point earlier[] = {
        {{0}}, {{1, 1, 0, 0, 0, 0}}, {{1, 0, 1, 0, 2}}, {{1, 1, 5, 6, 0, 0}}, {{1, 1, 0, 0, 6, 3}}};
    assert_true(search((plan){smooth, 1, .earlier = earlier, .earlier_count = 5})->best == 2);

    /* Here no trial tells which stage made the other fast. */
    const kg_point apart[] = {{{0}}, {{1, 0, 1, 0, 2}}, {{1, 1, 5, 6, 6, 0}}, {{1, 1, 5, 2, 6, 3}}};
    assert_true(search((plan){smooth, 2, .earlier = apart, .earlier_count = 4})->best == 2);
}

static void a_last_mix_is_offered_only_while_there_are_gains_to_join(void **state) {
    (void)state;
    kg_template *t = template_with(two_products, "");
    kg_settings problem;
    kg_search *s;
    assert_ok(kg_problem_parse(t, target_named("cpu"), "n=5", &problem));
    kg_search_request request = {t, target_named("cpu"), &problem, 0, MOST_TRIALS, true};
    assert_ok(kg_search_open(&test_arena, &request, &s));
    kg_point mix, points[] = {{{0}}, {{0, 0, 5, 6}}, {{0, 0, 0, 0, 6, 3}}};
    for (int i = 0; i < KG_COUNT(points); i++) {
        assert_false(kg_search_next_mix(s, &mix));
        assert_true(kg_search_claim(s, &points[i]));
        kg_search_report(s, &points[i], smooth(points[i].choice));
    }
    assert_true(kg_search_next_mix(s, &mix));
    assert_memory_equal(&mix, (&(kg_point){{0, 0, 5, 6, 6, 3}}), sizeof mix);
    assert_false(kg_search_next_mix(s, &mix));
    kg_template_free(t);
}

static void untimed_points_change_every_stage_at_once(void **state) {
    (void)state;
    run *r = search((plan){smooth, MOST_TRIALS, .is_untimed = true});
    uint64_t firsts[4] = {0}, seconds[4] = {0};
    assert_int_equal(r->count, 4 * 64);
    for (const kg_point *p = r->points; p < r->points + r->count; p++) {
        const uint8_t *c = p->choice;
        firsts[2 * c[PATH] + c[TILE]] |= UINT64_C(1) << (8 * c[A0] + c[A1]);
        seconds[2 * c[PATH] + c[TILE]] |= UINT64_C(1) << (8 * c[B0] + c[B1]);
    }
    for (int family = 0; family < 4; family++)
        assert_true(firsts[family] == UINT64_MAX && seconds[family] == UINT64_MAX);
}

/* On paper each stage is best with 1, and the first one spills there. */
static const char *two_kernels(void) {
    const char *folder = template_folder(
        manifest_with("params:\n  a: {values: [1, 2, 3], default: 3}\n"
                      "  b: {values: [1, 2, 3], default: 3}\nstages:\n"
                      "  - {entry: first, grid: 1, block: 32, args: [y, n],"
                      " cost: {instructions: 9000 * a}}\n"
                      "  - {entry: second, source: second.cu, grid: 1, block: 32, args: [y],"
                      " cost: {instructions: 9000 * b}}\n"
                      "reference:\n  stages: [{entry: second, source: second.cu, grid: 1, block: 1,"
                      " args: [y]}]\n  compare: {y: bits}"),
        "KGEN_KERNEL first(float *y, int n) {\n"
        "    volatile float kept[A == 1 ? 200 : 1];\n"
        "    if (A == 1)\n"
        "        kept[n] = 1, y[0] = kept[n * n];\n"
        "    y[0] = A;\n"
        "}\n");
    add_template_file(folder, "second.cu", "KGEN_KERNEL second(float *y) { y[0] = B > 0; }\n");
    return folder;
}

static void an_estimate_joins_the_best_of_each_stage_that_does_not_spill(void **state) {
    (void)state;
    require_compiler(kg_compiler_for(target_named("gfx942")));
    ran tuned = exits_with(0, shell("kgen tune %s n=1 --arch gfx942 --estimate --json --db %s",
                                    two_kernels(), scratch_path("estimates.db")));
    assert_string_equal(printed(tuned, "variant.a"), "2");
    assert_string_equal(printed(tuned, "variant.b"), "1");
    assert_string_equal(printed(tuned, "trials"), "4");
    assert_string_equal(printed(tuned, "verified"), "cpu");
}

static void tuning_spends_just_the_trials_that_it_is_given(void **state) {
    (void)state;
    require_compiler(kg_compiler_for(target_named("cpu")));
    const char *tune = text_of("kgen tune %s n=1 --arch cpu --json --db %s", two_kernels(),
                               scratch_path("tuned.db"));
    assert_string_equal(printed(exits_with(0, shell("%s --trials 3", tune)), "trials"), "3");
    assert_string_equal(printed(exits_with(0, shell("%s --trials 4", tune)), "trials"), "4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sum_of_the_stages_finds_the_best_of_their_product),
        cmocka_unit_test(it_ends_when_everything_fails),
        cmocka_unit_test(a_short_search_starts_each_path_and_improves_both_stages),
        cmocka_unit_test(gains_of_earlier_trials_are_joined),
        cmocka_unit_test(a_last_mix_is_offered_only_while_there_are_gains_to_join),
        cmocka_unit_test(untimed_points_change_every_stage_at_once),
        cmocka_unit_test(an_estimate_joins_the_best_of_each_stage_that_does_not_spill),
        cmocka_unit_test(tuning_spends_just_the_trials_that_it_is_given),
    };
    return run_test_group(tests);
}
