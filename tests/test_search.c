/* The order of trials, on templates whose times are made up. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/manifests.h"
#include "tuner/search.h"

enum { MOST_TRIALS = 5000 };

typedef double objective(const kg_point *point);

typedef struct {
    const char *sections, *arch, *fixed;
    objective *time_of;
    uint64_t seed;
    int trials, most_trials, pending;
    bool is_untimed;
} plan;

typedef struct {
    kg_template *t;
    kg_settings problem;
    kg_arena arena;
    kg_search *search;
    plan plan;
    kg_point points[MOST_TRIALS];
    int count, failures;
    double best;
} run;

static run *open_run(plan p) {
    run *r = kg_arena_array(&test_arena, 1, sizeof *r);
    assert_non_null(r);
    p.arch = p.arch ? p.arch : "cpu";
    r->plan = p;
    r->best = INFINITY;
    r->t = template_with(p.sections, "");
    assert_ok(kg_problem_parse(r->t, target_named(p.arch), "n=5", &r->problem));
    assert_ok(kg_settings_parse(r->t, p.fixed, r->t->params, &r->problem));
    kg_search_request request = {.t = r->t,
                                 .target = target_named(p.arch),
                                 .problem = &r->problem,
                                 .seed = p.seed,
                                 .most_trials = p.most_trials ? p.most_trials : INT32_MAX,
                                 .is_timed = !p.is_untimed};
    assert_ok(kg_search_open(&r->arena, &request, &r->search));
    return r;
}

/* Every point must be legal, and new. The run's points and counts outlive it. */
static run *finish(run *r) {
    const plan *p = &r->plan;
    while (r->count < p->trials && kg_search_next(r->search, &r->points[r->count])) {
        const kg_point *point = &r->points[r->count++];
        kg_settings variant;
        assert_ok(kg_point_variant(r->t, target_named(p->arch), &r->problem, point, &variant));
        for (const kg_point *earlier = r->points; earlier < point; earlier++)
            assert_true(memcmp(earlier, point, sizeof *point) != 0);
        if (p->is_untimed)
            continue;
        r->best = fmin(r->best, p->time_of(point));
        r->failures += isinf(p->time_of(point)) != 0;
        if (r->count > p->pending)
            kg_search_report(r->search, point - p->pending, p->time_of(point - p->pending));
    }
    kg_arena_free(&r->arena);
    kg_template_free(r->t);
    return r;
}

static run *search(plan p) {
    return finish(open_run(p));
}

static bool begin_alike(const run *a, const run *b, int count) {
    return memcmp(a->points, b->points, (size_t)count * sizeof(kg_point)) == 0;
}

static const char *grid_of(int params) {
    return text_of("params: {%s}", repeated("p%d: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10],", params));
}

/* 1 at the optimum alone. The best p1 depends on p0. */
static double bowl_of(const kg_point *point, int params) {
    const uint8_t *c = point->choice;
    double time = 1 + 0.02 * (c[0] - c[1] - 5) * (c[0] - c[1] - 5);
    for (int p = 0; p < params; p++)
        time *= p == 1 ? 1 : 1 + 0.1 * abs(c[p] - (7 + 3 * p) % 10);
    return time;
}

static double bowl(const kg_point *point) {
    return bowl_of(point, 4);
}

static double vast_bowl(const kg_point *point) {
    return bowl_of(point, 12);
}

static double noise(const kg_point *point) {
    uint64_t state;
    memcpy(&state, point, sizeof state);
    int draw = kg_random_below(&state, 40);
    return draw < 8 ? INFINITY : pow(10, draw - 24);
}

static double flat(const kg_point *point) {
    (void)point;
    return 3;
}

static double hopeless(const kg_point *point) {
    (void)point;
    return INFINITY;
}

static void every_point_comes_once(void **state) {
    (void)state;
    objective *const objectives[] = {bowl, noise, flat, hopeless};
    const char *sections = "params:\n  path: [left, right, down]\n  a: [4, -1, 0, 16]\n"
                           "  b: {values: [1, 2, 3], when: path != down}\n  c: [0, 1]\n  d: [7]\n"
                           "constraints: [a != 4 || c == 0]";
    uint64_t random = 1;
    for (int round = 0; round < 24; round++) {
        run *r = open_run((plan){sections, round % 3 ? "cpu" : "sm_90", .seed = kg_random(&random),
                                 .time_of = objectives[round % 4], .trials = 100,
                                 .most_trials = 100 * kg_random_below(&random, 2),
                                 .pending = kg_random_below(&random, 3) * 12,
                                 .is_untimed = round % 5 == 4});
        assert_int_equal(kg_search_size(r->search), 49);
        assert_int_equal(finish(r)->count, 49);
    }
}

static void a_kernel_with_no_params_has_one_point(void **state) {
    (void)state;
    assert_int_equal(search((plan){"", .time_of = flat, .trials = 5})->count, 1);
}

static void the_seed_fixes_the_order(void **state) {
    (void)state;
    plan p = {grid_of(4), .time_of = bowl, .trials = 30};
    run *first = search(p);
    assert_true(begin_alike(first, search(p), 30));
    p.time_of = noise;
    run *other_times = search(p);
    assert_true(begin_alike(first, other_times, 8));
    assert_false(begin_alike(first, other_times, 30));
    p.seed = 1;
    assert_false(begin_alike(first, search(p), 8));
}

static void times_do_not_change_an_exhaustive_order(void **state) {
    (void)state;
    plan p = {grid_of(2), .time_of = bowl, .trials = 100, .most_trials = 100};
    run *first = search(p);
    p.time_of = noise;
    assert_true(begin_alike(first, search(p), 100));
}

static void claims_are_remembered_in_the_space_and_outside_it(void **state) {
    (void)state;
    run *r = open_run((plan){text_of("%s\nconstraints: [prefer: p0 <= 5]", grid_of(2)),
                             .time_of = bowl, .trials = 100});
    for (int round = 0; round < 2; round++) {
        for (uint8_t i = 0; i < 90; i++) {
            kg_point point = {{i % 10, i / 10}};
            assert_int_equal(kg_search_claim(r->search, &point), round == 0);
            kg_search_report(r->search, &point, bowl(&point));
        }
    }
    assert_int_equal(kg_search_size(r->search), 95);
    assert_int_equal(finish(r)->count, 5);
    for (int i = 0; i < 5; i++)
        assert_true(r->points[i].choice[0] < 5 && r->points[i].choice[1] == 9);
}

/* Random search would find one point of 10,000 in under 1% of these runs. */
static void it_finds_the_optimum_even_with_reports_that_come_late(void **state) {
    (void)state;
    for (int pending = 0; pending <= 20; pending += 20) {
        plan p = {grid_of(4), .time_of = bowl, .trials = 50 + 2 * pending, .pending = pending};
        int found = 0;
        for (p.seed = 0; p.seed < 5; p.seed++)
            found += search(p)->best == 1;
        assert_in_range(found, 4, 5);
    }
}

static double spike(const kg_point *point) {
    double time = 1;
    for (int p = 0; p < 6; p++)
        time += abs(point->choice[p] - 3);
    return time;
}

static void it_takes_the_last_step_to_a_sharp_optimum(void **state) {
    (void)state;
    plan p = {grid_of(6), .time_of = spike, .trials = 90};
    int found = 0;
    for (p.seed = 0; p.seed < 5; p.seed++)
        found += search(p)->best == 1;
    assert_in_range(found, 4, 5);
}

static void earlier_trials_guide_the_first_picks(void **state) {
    (void)state;
    run *r = open_run((plan){grid_of(4), .time_of = bowl, .trials = 12});
    uint64_t random = 1;
    for (int i = 0; i < MOST_TRIALS; i++) {
        kg_point point = {{0}};
        for (int p = 0; p < 4; p++)
            point.choice[p] = (uint8_t)kg_random_below(&random, 10);
        if (bowl(&point) > 1 && kg_search_claim(r->search, &point))
            kg_search_report(r->search, &point, bowl(&point));
    }
    assert_true(finish(r)->best == 1);
}

/* 70% of the space fails, from right beside the optimum. */
static double cliff(const kg_point *point) {
    return point->choice[2] > 3 || point->choice[0] > 7 ? INFINITY : bowl(point);
}

static void failures_steer_it_away(void **state) {
    (void)state;
    plan p = {grid_of(4), .time_of = cliff, .trials = 70};
    int failures = 0, found = 0;
    for (p.seed = 0; p.seed < 5; p.seed++) {
        run *r = search(p);
        failures += r->failures;
        found += r->best == 1;
    }
    assert_in_range(failures, 1, 5 * 70 / 3);
    assert_in_range(found, 4, 5);
}

/* The cost model expects a time that grows with p0 + p1 + p2. */
static plan with_stated_cost(objective *time_of, int trials) {
    return (plan){text_of("%s\nstages: [{entry: run, grid: 1, block: 32, args: [],"
                          " cost: {instructions: 1000 * (p0 + p1 + p2)}}]",
                          grid_of(3)),
                  "sm_90", .time_of = time_of, .trials = trials};
}

static double as_modelled(const kg_point *point) {
    return 1 + point->choice[0] + point->choice[1] + point->choice[2];
}

static double against_the_model(const kg_point *point) {
    return 29 - as_modelled(point);
}

static void the_cost_model_leads_until_times_refute_it(void **state) {
    (void)state;
    assert_true(search(with_stated_cost(as_modelled, 1))->best == 1);
    assert_true(search(with_stated_cost(against_the_model, 30))->best == 1);

    plan whole = with_stated_cost(flat, 1000);
    whole.most_trials = 1000;
    run *r = search(whole);
    for (int i = 9; i < r->count; i++)
        assert_true(as_modelled(&r->points[i - 1]) <= as_modelled(&r->points[i]));
}

/* Fewer than one point in 10^7 is this fast, so no sample of 16,384 holds one. */
static void a_vast_space_is_searched_beyond_its_sample(void **state) {
    (void)state;
    run *r = open_run((plan){text_of("%s\nconstraints: [p0 + p11 <= 12, p3 != p4]", grid_of(12)),
                             .time_of = vast_bowl, .trials = 200, .pending = 8});
    assert_int_equal(kg_search_size(r->search), INT32_MAX);
    assert_true(finish(r)->best < 1.35);
}

static void given_params_stay_fixed_in_a_vast_space(void **state) {
    (void)state;
    run *r = search((plan){grid_of(12), .fixed = "p2=9", .time_of = vast_bowl, .trials = 30});
    assert_int_equal(r->count, 30);
    for (int i = 0; i < r->count; i++)
        assert_int_equal(r->points[i].choice[2], 8);
}

/* Of 10^10 combinations, the 55 that are two steps from the corner. No rule can prune early. */
static void rare_legal_points_are_all_found(void **state) {
    (void)state;
    const char *sections =
        text_of("%s\nconstraints: [%s 0 == 12]", grid_of(10), repeated("p%d + ", 10));
    assert_int_equal(search((plan){sections, .time_of = bowl, .trials = 100})->count, 55);
}

/* The paths share their params. One has nearly all the points, and one has none. */
static void each_preferred_path_starts_from_its_own_defaults(void **state) {
    (void)state;
    const char *sections =
        text_of("params:\n  path: [wide, narrow, shunned, astray]\n"
                "  tile: {values: [1, 2, 3, 4], default: \"path == narrow ? 3 : 4\"}\n%s"
                "constraints: [prefer: path != shunned, prefer: path != astray || tile <= 2]",
                repeated("  p%d: {values: [0, 1, 2, 3, 4, 5, 6, 7], when: path == wide}\n", 6));
    run *r = search((plan){sections, .time_of = flat, .trials = 3});
    assert_memory_equal(r->points, ((kg_point[]){{{0, 3}}, {{1, 2}}, {{3, 1}}}),
                        3 * sizeof(kg_point));
    r = search((plan){sections, .fixed = "tile=1", .time_of = flat, .trials = 3});
    assert_memory_equal(r->points, ((kg_point[]){{{0}}, {{1}}, {{3}}}), 3 * sizeof(kg_point));
}

static void untimed_points_use_every_value_soon(void **state) {
    (void)state;
    run *r = search((plan){grid_of(3), .trials = 10, .is_untimed = true});
    for (int p = 0; p < 3; p++) {
        unsigned used = 0;
        for (int i = 0; i < 10; i++)
            used |= 1u << r->points[i].choice[p];
        assert_int_equal(used, 0x3ff);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_point_comes_once),
        cmocka_unit_test(a_kernel_with_no_params_has_one_point),
        cmocka_unit_test(the_seed_fixes_the_order),
        cmocka_unit_test(times_do_not_change_an_exhaustive_order),
        cmocka_unit_test(claims_are_remembered_in_the_space_and_outside_it),
        cmocka_unit_test(it_finds_the_optimum_even_with_reports_that_come_late),
        cmocka_unit_test(it_takes_the_last_step_to_a_sharp_optimum),
        cmocka_unit_test(earlier_trials_guide_the_first_picks),
        cmocka_unit_test(failures_steer_it_away),
        cmocka_unit_test(the_cost_model_leads_until_times_refute_it),
        cmocka_unit_test(a_vast_space_is_searched_beyond_its_sample),
        cmocka_unit_test(given_params_stay_fixed_in_a_vast_space),
        cmocka_unit_test(rare_legal_points_are_all_found),
        cmocka_unit_test(each_preferred_path_starts_from_its_own_defaults),
        cmocka_unit_test(untimed_points_use_every_value_soon),
    };
    return run_test_group(tests);
}
