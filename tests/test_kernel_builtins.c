/* The commands that a newcomer runs first, on the built-in kernels. */
#include "tests/support/command.h"
#include "tests/support/manifests.h"

static void the_vocabulary_is_right_with_either_wave_width(void **state) {
    (void)state;
    exits_with(0, shell("kgen check tests/templates/vocabulary --arch cpu"));
    exits_with(0, shell("kgen check tests/templates/vocabulary --arch cpu64"));
}

static void assert_no_estimate_spills(const char *arch) {
    require_compiler(kg_compiler_for(target_named(arch)));
    const char *db = scratch_path("estimates.db");
    json_t *results = json_lines(
        exits_with(0, shell("kgen tune --arch %s --estimate --trials 2 --json --db %s", arch, db)));
    assert_true(json_array_size(results) >= 8);
    assert_string_equal(
        query(db,
              "SELECT count(*) FROM winner_results WHERE arch = '%s' AND verified = 'cpu' AND 0 ="
              " (SELECT max(json_extract(value, '$.spill_bytes')) FROM json_each(resources))",
              arch),
        text_of("%zu\n", json_array_size(results)));
    json_decref(results);
}

static void every_estimate_for_gfx950_is_verified_and_spills_nothing(void **state) {
    (void)state;
    assert_no_estimate_spills("gfx950");
}

static void every_estimate_for_gfx942_is_verified_and_spills_nothing(void **state) {
    (void)state;
    assert_no_estimate_spills("gfx942");
}

static void a_spent_budget_still_gives_each_template_a_winner(void **state) {
    (void)state;
    require_compiler(kg_compiler_for(target_named("gfx950")));
    const char *db = scratch_path("estimates.db");
    ran tuned = exits_with(
        0, shell("kgen tune --arch gfx950 --estimate --trials 2 --budget 1ms --json --db %s", db));
    json_t *results = json_lines(tuned);
    for (size_t i = 0; kg_builtin_names[i]; i++)
        assert_string_equal(json_member(json_array_get(results, i), "template"),
                            kg_builtin_names[i]);
    assert_contains(tuned.err, "There was no time for");
    json_decref(results);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_vocabulary_is_right_with_either_wave_width),
        cmocka_unit_test(every_estimate_for_gfx950_is_verified_and_spills_nothing),
        cmocka_unit_test(every_estimate_for_gfx942_is_verified_and_spills_nothing),
        cmocka_unit_test(a_spent_budget_still_gives_each_template_a_winner),
    };
    return run_test_group(tests);
}
