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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_vocabulary_is_right_with_either_wave_width),
        cmocka_unit_test(every_estimate_for_gfx950_is_verified_and_spills_nothing),
        cmocka_unit_test(every_estimate_for_gfx942_is_verified_and_spills_nothing),
    };
    return run_test_group(tests);
}
