/* The variants that a search may try. */
#include <string.h>

#include "base/random.h"
#include "gen/space.h"
#include "tests/support/manifests.h"

static kg_space space_of(const kg_template *t, const char *fixed, uint64_t seed) {
    kg_settings problem;
    kg_space space;
    assert_ok(kg_problem_parse(t, target_named("cpu"), "n=5", &problem));
    assert_ok(kg_settings_parse(t, fixed, t->params, &problem));
    assert_ok(kg_space_build(&test_arena, t, target_named("cpu"), &problem, seed, &space));
    return space;
}

enum { PARAMS = 4, VALUES = 4, COMBINATIONS = 256 };

static const char *random_condition(uint64_t *random) {
    static const char *const comparisons[] = {"<=", ">=", "!="};
    int left = kg_random_below(random, PARAMS), right = kg_random_below(random, PARAMS);
    const char *comparison = comparisons[kg_random_below(random, 3)];
    int bound = kg_random_below(random, 7);
    if (bound == 0)
        return text_of("n %s 4", comparison);
    /* A value of 0 makes the quotient fail, which counts as false. */
    return text_of("p%d + 3 / p%d %s %d", left, right, comparison, bound);
}

static const char *random_sections(uint64_t *random) {
    const char *text = "stages: [{entry: run, grid: 1, block: p0 + p3, args: []}]\nparams:";
    for (int p = 0; p < PARAMS; p++) {
        int gate = p > 0 && kg_random_below(random, 3) == 0 ? kg_random_below(random, p) : -1;
        text = text_of("%s\n  p%d: {values: [2, 0, 1, 3], when: %s}", text, p,
                       gate < 0 ? "true" : text_of("p%d > 1", gate));
    }
    text = text_of("%s\nconstraints:\n  - prefer: %s", text, random_condition(random));
    for (int count = kg_random_below(random, 3); count > 0; count--)
        text = text_of("%s\n  - p0 < 0 || %s", text, random_condition(random));
    return text;
}

static int number_of(const kg_point *point) {
    int number = 0;
    for (int p = PARAMS - 1; p >= 0; p--)
        number = number * VALUES + point->choice[p];
    return number;
}

static kg_point point_numbered(int number) {
    kg_point point = {{0}};
    for (int p = 0; p < PARAMS; p++, number /= VALUES)
        point.choice[p] = (uint8_t)(number % VALUES);
    return point;
}

/* Forces each combination in turn. 0 is illegal, 1 legal and 2 preferred. Gives the highest. */
static int rank_by_brute_force(const kg_template *t, int ranks[COMBINATIONS]) {
    kg_settings problem, variant;
    int best = 0;
    assert_ok(kg_problem_parse(t, target_named("cpu"), "n=5", &problem));
    for (int number = 0; number < COMBINATIONS; number++) {
        kg_point point = point_numbered(number);
        bool legal =
            kg_point_variant(t, target_named("cpu"), &problem, &point, &variant) == KGEN_OK;
        ranks[number] = legal ? 1 + kg_variant_is_preferred(t, &variant) : 0;
        best = ranks[number] > best ? ranks[number] : best;
    }
    return best;
}

static void space_equals_brute_force(void **state) {
    (void)state;
    uint64_t random = 1;
    int rounds_by_best[3] = {0};
    for (int round = 0; round < 300; round++) {
        const char *sections = random_sections(&random);
        kg_template *t = template_with(sections, "");
        int ranks[COMBINATIONS], listed[COMBINATIONS] = {0}, best = rank_by_brute_force(t, ranks);
        kg_space space = space_of(t, NULL, 1);
        assert_true(space.is_whole);
        for (int i = 0; i < space.count; i++)
            listed[number_of(&space.points[i])]++;
        for (int number = 0; number < COMBINATIONS; number++)
            if (listed[number] != (best > 0 && ranks[number] == best))
                fail_msg("point %d is listed %d times in:\n%s", number, listed[number], sections);
        rounds_by_best[best]++;
        kg_template_free(t);
    }
    assert_true(rounds_by_best[0] && rounds_by_best[1] && rounds_by_best[2]);
}

static void mending_keeps_points_of_the_space_and_moves_others_into_it(void **state) {
    (void)state;
    uint64_t random = 2;
    int moved = 0;
    for (int round = 0; round < 40; round++) {
        kg_template *t = template_with(random_sections(&random), "");
        int ranks[COMBINATIONS], best = rank_by_brute_force(t, ranks);
        kg_space space = space_of(t, NULL, 1);
        kg_settings problem;
        assert_ok(kg_problem_parse(t, target_named("cpu"), "n=5", &problem));
        for (int number = 0; number < COMBINATIONS; number++) {
            kg_point point = point_numbered(number);
            bool is_mended = kg_space_mend(t, target_named("cpu"), &problem, &space, &point);
            if (best > 0 && ranks[number] == best)
                assert_true(is_mended && number_of(&point) == number);
            assert_true(!is_mended || (best > 0 && ranks[number_of(&point)] == best));
            moved += number_of(&point) != number;
        }
        kg_template_free(t);
    }
    assert_true(moved > 0);
}

static void given_params_stay_fixed(void **state) {
    (void)state;
    kg_template *t =
        template_with("params: {a: [1, 2, 3], b: [1, 2, 3]}\nconstraints: [a <= b]", "");
    kg_space space = space_of(t, "b=2", 1);
    assert_int_equal(space.count, 2);
    assert_memory_equal(space.points, ((kg_point[]){{{0, 1}}, {{1, 1}}}), 2 * sizeof(kg_point));
    kg_template_free(t);
}

static const char *vast_params(void) {
    return text_of("params: {%s}", repeated("p%d: [0, 1, 2, 3, 4, 5, 6, 7],", KG_MAX_PARAMS));
}

static void few_legal_points_in_a_vast_space_are_all_found(void **state) {
    (void)state;
    kg_template *t = template_with(
        text_of("%s\nconstraints: [%s]", vast_params(), repeated("p%d == p0,", KG_MAX_PARAMS)), "");
    kg_space space = space_of(t, NULL, 1);
    assert_true(space.is_whole);
    assert_int_equal(space.count, 8);
    kg_template_free(t);
}

static void vast_space_is_sampled_by_seed(void **state) {
    (void)state;
    kg_template *t = template_with(text_of("%s\nconstraints: [p0 > p31]", vast_params()), "");
    kg_space space = space_of(t, NULL, 1);
    assert_false(space.is_whole);
    assert_int_equal(space.count, KG_SPACE_MAX_POINTS);
    unsigned firsts = 0;
    for (int i = 0; i < space.count; i++) {
        assert_true(space.points[i].choice[0] > space.points[i].choice[31]);
        firsts |= 1u << space.points[i].choice[0];
    }
    assert_int_equal(firsts, 0xfe);
    size_t bytes = KG_SPACE_MAX_POINTS * sizeof(kg_point);
    assert_memory_equal(space.points, space_of(t, NULL, 1).points, bytes);
    assert_memory_not_equal(space.points, space_of(t, NULL, 2).points, bytes);
    kg_template_free(t);
}

static void vast_space_with_no_legal_point_ends(void **state) {
    (void)state;
    const char *param = text_of("p%%d: [%s],", repeated("%d,", KG_MAX_VALUES));
    kg_template *t =
        template_with(text_of("params: {%s}\nconstraints: [p3 < 0]", repeated(param, 4)), "");
    assert_int_equal(space_of(t, NULL, 1).count, 0);
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(space_equals_brute_force),
        cmocka_unit_test(mending_keeps_points_of_the_space_and_moves_others_into_it),
        cmocka_unit_test(given_params_stay_fixed),
        cmocka_unit_test(few_legal_points_in_a_vast_space_are_all_found),
        cmocka_unit_test(vast_space_is_sampled_by_seed),
        cmocka_unit_test(vast_space_with_no_legal_point_ends),
    };
    return run_test_group(tests);
}
