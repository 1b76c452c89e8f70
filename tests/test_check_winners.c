/* `kgen check` as an acceptance test: it runs what a host app would load, and retires what is
 * wrong. */
#include "backend/compiler.h"
#include "gen/unit.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/planting.h"
#include "tests/support/records.h"
#include "tests/support/test_templates.h"

/* The winner for n=5000 is a right variant, but its stored binary, by another compiler, is wrong.
 */
static const char *database_with_a_miscompiled_winner(void) {
    const char *path = scratch_path("shipped.db");
    kg_template *t = template_in(FAULTY);
    kg_unit right, wrong;
    kg_bytes binary;
    assert_ok(plant(path, (planted){FAULTY, "cpu", "n=5000", "flaw=none", .is_estimate = true}));
    query(path, "UPDATE trials SET compiler = 'another'");
    assert_ok(generate_unit(t, "cpu", "n=5000", "flaw=none", &right));
    assert_ok(generate_unit(t, "cpu", "n=5000", "flaw=inexact", &wrong));
    assert_ok(kg_clang_host.compile(&test_arena, &wrong, target_named("cpu"), &binary));
    kg_db *db = open_db("shipped.db", KG_DB_WRITE);
    assert_ok(kg_db_add_binary(db, &right, "cpu", "another", binary));
    kg_db_close(db);
    kg_template_free(t);
    return path;
}

static void a_stored_binary_that_is_wrong_is_found_and_never_dispatched_again(void **state) {
    (void)state;
    const char *db = database_with_a_miscompiled_winner();
    json_t *results = json_lines(
        exits_with(1, shell("kgen check " FAULTY " --arch cpu --trials 1 --json --db %s", db)));
    assert_int_equal(json_array_size(results), 2);
    for (size_t i = 0; i < 2; i++) /* as the nearest winner of the small shape, and as itself */
        assert_string_equal(json_member(json_array_get(results, i), "failed"), "1");
    assert_true(json_is_true(json_object_get(json_array_get(results, 1), "stored_winner")));
    json_decref(results);
    assert_string_equal(query(db, "SELECT count(time_us) FROM trials WHERE evidence = 'measured'"),
                        "0\n");
    assert_contains(exits_with(1, shell("kgen bench " FAULTY " n=5000 --arch cpu --db %s", db)).err,
                    "gave wrong results when");
}

static void a_stored_winner_gets_a_required_scalar_from_the_shapes(void **state) {
    (void)state;
    const char *copy = scratch_path("required"), *db = scratch_path("required.db");
    const char *edit = "s/{default: 2, min/{min/; s/^  check: .*/  check: [n=8 factor=3]/";
    exits_with(0, shell("cp -r " SCALE " %s && sed -i '%s' %s/kernel.yaml", copy, edit, copy));
    exits_with(0, shell("kgen tune %s --arch cpu --trials 1 --db %s", copy, db));
    ran checked = exits_with(0, shell("kgen check %s --arch cpu --trials 1 --db %s", copy, db));
    assert_contains(checked.out, "a stored winner");
}

static void a_failed_estimate_does_not_count_against_what_the_card_has_passed(void **state) {
    (void)state;
    kg_db *db = open_db("mixed.db", KG_DB_WRITE);
    kg_record passed = record_of(8, 2, 5.0), failed = passed;
    bool is_wrong;
    failed.outcome = KG_OUTCOME_WRONG;
    failed.evidence = "estimated";
    failed.model = "no card";
    assert_ok(kg_db_add_trial(db, &failed));
    assert_ok(kg_db_is_known_wrong(db, &passed, &is_wrong));
    assert_true(is_wrong);
    assert_ok(kg_db_add_winner(db, &passed));
    assert_ok(kg_db_is_known_wrong(db, &passed, &is_wrong));
    assert_false(is_wrong);
    kg_db_close(db);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_binary_that_is_wrong_is_found_and_never_dispatched_again),
        cmocka_unit_test(a_stored_winner_gets_a_required_scalar_from_the_shapes),
        cmocka_unit_test(a_failed_estimate_does_not_count_against_what_the_card_has_passed),
    };
    return run_test_group(tests);
}
