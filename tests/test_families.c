/* Finding the params that can be tuned apart. */
#include <string.h>

#include "base/random.h"
#include "tests/support/manifests.h"
#include "tuner/families.h"

static kg_settings problem_of(const kg_template *t, const char *arch, const char *fixed) {
    kg_settings problem;
    assert_ok(kg_problem_parse(t, target_named(arch), "n=64", &problem));
    assert_ok(kg_settings_parse(t, fixed, t->params, &problem));
    return problem;
}

static kg_families families_of(const kg_template *t, const char *arch, const char *fixed) {
    kg_settings problem = problem_of(t, arch, fixed);
    kg_families families;
    assert_ok(kg_families_find(&test_arena, t, target_named(arch), &problem, 1, &families));
    return families;
}

/* Like "2 families: a b / c", of the last one. */
static const char *describe(const kg_template *t, const kg_families *families) {
    if (families->count == 0)
        return "one space";
    const kg_family *last = &families->items[families->count - 1];
    const char *text = text_of("%d families:", families->count);
    for (int g = 0; g < last->group_count; g++) {
        text = text_of("%s%s", text, g ? " /" : "");
        for (int p = 0; p < KG_MAX_PARAMS; p++)
            if (last->groups[g].params >> p & 1)
                text = text_of("%s %s", text, t->variables[t->params.first + p].name);
    }
    return text;
}

static void whatever_a_stage_reads_ties_its_params(void **state) {
    (void)state;
    static const char *const apart = "1 families: a b / c d", *const by_b = "2 families: a / c d";
    const struct {
        const char *second, *source, *sections, *fixed, *expected;
    } cases[] = {
        {"args: []", "", "", NULL, apart},
        {"args: []", "B", "", NULL, by_b},
        {"args: []", "B", "", "b=32", "1 families: a / c d"},
        {"args: []", "A B", "", NULL, "one space"},
        {"args: []", "TWICE", "constants: {twice: 2 * b}", NULL, by_b},
        {"args: []", "", "constants: {twice: 2 * b}", NULL, apart},
        {"args: [b]", "", "", NULL, by_b},
        {"args: [\"n > 100 ? b : 0\"]", "", "", NULL, apart},
        {"args: [], shared: b", "", "", NULL, by_b},
        {"args: [], cluster: b / b", "", "", NULL, by_b},
        {"args: [], occupancy: b / 16", "", "", NULL, by_b},
        {"args: [], when: b > 0", "", "", NULL, by_b},
        {"args: [w]", "", "workspace: {w: {dtype: f32, shape: [b]}}", NULL, by_b},
        {"args: [tiles]", "", "tensor_maps: {tiles: {of: y, box: [b]}}", NULL, by_b},
        {"args: []", "", "constraints: [n < 100 || a + b + c + d > 0]", NULL, apart},
        {"args: []", "", "constraints: [prefer: a + b + c + d > 0]", NULL, "one space"},
        {"args: []", "", "constraints: [b <= c]", NULL, by_b},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        const char *sections =
            text_of("params: {a: [16, 32], b: [16, 32], c: [16, 32], d: [16, 32]}\n%s\nstages:\n"
                    "  - {entry: one, grid: a, block: b, args: [y]}\n"
                    "  - {entry: two, source: two.cu, grid: c, block: d, %s}",
                    cases[i].sections, cases[i].second);
        const char *folder = template_folder(manifest_with(sections), "");
        add_template_file(folder, "two.cu", cases[i].source);
        kg_template *t = template_in(folder);
        kg_families families = families_of(t, "sm_90", cases[i].fixed);
        assert_string_equal(text_of("%d: %s", i, describe(t, &families)),
                            text_of("%d: %s", i, cases[i].expected));
        kg_template_free(t);
    }
}

static void what_ties_one_path_leaves_another_free(void **state) {
    (void)state;
    kg_template *t =
        template_with("params: {a: [1, 2], b: [1, 2], unread: [1, 2], path: [fused, apart]}\n"
                      "let: {both: \"path == fused ? a * b : a\"}\n"
                      "constraints: [path != fused || a <= b]\nstages:\n"
                      "  - {entry: one, grid: both, block: 32, args: [y]}\n"
                      "  - {entry: two, when: path == apart, grid: b, block: 32, args: [y]}",
                      "");
    kg_families families = families_of(t, "cpu", NULL);
    assert_string_equal(describe(t, &families), "2 families: a unread / b");
    assert_int_equal(families.items[0].group_count, 1);
    kg_template_free(t);
}

enum { PARAMS = 6 };

/* Mostly on the params of one stage. A value of 0 makes the quotient fail. */
static const char *random_condition(uint64_t *random) {
    int left = kg_random_below(random, PARAMS);
    int right = kg_random_below(random, 4) ? left ^ 1 : kg_random_below(random, PARAMS);
    static const char *const guards[] = {"path == left || ", "path != left && ", "", "n < 0 || "};
    return text_of("%sp%d + 3 / p%d %s %d", guards[kg_random_below(random, 4)], left, right,
                   kg_random_below(random, 2) ? "!=" : ">=", 1 + kg_random_below(random, 4));
}

static const char *random_sections(uint64_t *random) {
    const char *text = "params:\n  path: [left, right]";
    for (int p = 0; p < PARAMS; p++) {
        int gate = p > 0 ? kg_random_below(random, 5 * p) : 0;
        text = text_of("%s\n  p%d: {values: [2, 0, 1], when: %s}", text, p,
                       gate < p    ? text_of("p%d > 0", gate)
                       : gate == p ? "path == left"
                                   : "true");
    }
    text = text_of("%s\nconstraints:\n  - prefer: %s", text, random_condition(random));
    for (int count = kg_random_below(random, 3); count > 0; count--)
        text = text_of("%s\n  - %s", text, random_condition(random));
    text = text_of("%s\nstages:", text);
    for (int p = 0; p < PARAMS; p += 2)
        text = text_of("%s\n  - {entry: run, when: %s, grid: p%d + p%d, block: 32, args: [p%d]}",
                       text, kg_random_below(random, 3) ? "true" : random_condition(random), p,
                       p + 1, kg_random_below(random, 4) ? p : kg_random_below(random, PARAMS));
    return text;
}

static void families_hold_just_the_variants_of_the_space(void **state) {
    (void)state;
    uint64_t random = 1;
    int split = 0, unpreferred = 0;
    for (int round = 0; round < 400; round++) {
        const char *sections = random_sections(&random), *fixed = round % 5 ? NULL : "p3=1";
        kg_template *t = template_with(sections, "");
        kg_settings problem = problem_of(t, "cpu", fixed);
        kg_arena arena = {0};
        kg_families families;
        kg_space space;
        kg_member member;
        assert_ok(kg_families_find(&arena, t, target_named("cpu"), &problem, 1, &families));
        assert_ok(kg_space_build(&arena, t, target_named("cpu"), &problem, 1, &space));
        int members = 0, located = 0;
        for (const kg_family *f = families.items; f < families.items + families.count; f++) {
            int product = 1;
            for (int g = 0; g < f->group_count; g++)
                product *= f->groups[g].count;
            members += product;
        }
        for (int i = 0; i < space.count; i++)
            located += kg_families_locate(&families, &space.points[i], &member) >= 0;
        if (families.count > 0 && (members != space.count || located != space.count))
            fail_msg("%d members, %d of %d located in:\n%s", members, located, space.count,
                     sections);
        split += families.count > 0;
        unpreferred += families.count > 0 && !families.is_preferred;
        kg_arena_free(&arena);
        kg_template_free(t);
    }
    assert_true(split > 100 && unpreferred > 0);
}

static kg_template *two_stages_with(int shared, int own) {
    const char *values = "[1, 2, 3, 4, 5, 6, 7, 8]";
    const char *args = repeated("s%d,", shared);
    return template_with(text_of("params: {%s %s b: [1, 2]}\nstages:\n"
                                 "  - {entry: one, grid: 1, block: 32, args: [%s %s]}\n"
                                 "  - {entry: two, grid: b, block: 32, args: [%s]}",
                                 repeated(text_of("s%%d: %s,", values), shared),
                                 repeated(text_of("a%%d: %s,", values), own), args,
                                 repeated("a%d,", own), args),
                         "");
}

static void a_vast_group_is_sampled_and_too_many_families_are_one_space(void **state) {
    (void)state;
    kg_template *t = two_stages_with(0, 12);
    kg_families families = families_of(t, "cpu", NULL);
    assert_int_equal(families.count, 1);
    assert_in_range(families.items[0].groups[0].count, 10000, KG_SPACE_MAX_POINTS);
    kg_template_free(t);

    t = two_stages_with(12, 1);
    assert_int_equal(families_of(t, "cpu", NULL).count, 0);
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_a_stage_reads_ties_its_params),
        cmocka_unit_test(what_ties_one_path_leaves_another_free),
        cmocka_unit_test(families_hold_just_the_variants_of_the_space),
        cmocka_unit_test(a_vast_group_is_sampled_and_too_many_families_are_one_space),
    };
    return run_test_group(tests);
}
