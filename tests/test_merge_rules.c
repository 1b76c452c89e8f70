/* What a merge keeps, and who wins. */
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "db/connection.h"
#include "tests/support/merging.h"

static int remove_files(void **state) {
    (void)state;
    static const char *const names[] = {"a", "b", "c", "ab", "bc", "all"};
    for (int i = 0; i < KG_COUNT(names); i++)
        remove(scratch_path(names[i]));
    return 0;
}

static const char *merged(const char *inputs) {
    remove(scratch_path("all"));
    assert_ok(merge_files(inputs, "all"));
    return contents_in("all");
}

/* In both orders. A tile of 0 means no winner. */
static void expect_winner(const char *one, const char *other, int tile) {
    const char *contents = merged(text_of("%s %s", one, other));
    assert_string_equal(merged(text_of("%s %s", other, one)), contents);
    assert_string_equal(winners_in("all"), tile ? text_of("n=8 dtype=f32: tile=%d; ", tile) : "");
}

static kg_record wrong_result(int n, int tile) {
    kg_record record = record_of(n, tile, 0);
    record.outcome = KG_OUTCOME_WRONG;
    return record;
}

static kg_record estimate_of(int tile, double time_us, const char *verified) {
    kg_record record = record_of(8, tile, time_us);
    record.evidence = "estimated";
    record.verified = verified;
    record.model = "no card";
    return record;
}

static void make_later(const char *name) {
    run_sql(name, "UPDATE trials SET uid = '9' || substr(uid, 2)");
}

static void fastest_winner_stands_with_its_gain(void **state) {
    (void)state;
    kg_record fast = record_of(8, 1, 2);
    fast.default_time_us = 7;
    add_record("a", fast);
    add_record("b", record_of(8, 2, 3));
    expect_winner("a", "b", 1);
    assert_string_equal(run_sql("all", "SELECT default_time_us FROM winners"), "7.0");
}

static void old_copy_does_not_bring_back_a_replaced_winner(void **state) {
    (void)state;
    add_record("a", record_of(8, 1, 2));
    copy_file("a", "b");
    add_record("b", record_of(8, 2, 3));
    expect_winner("a", "b", 2);
    assert_string_equal(run_sql("all", "SELECT count(*) FROM trials"), "2");
}

static void times_of_other_sources_or_inputs_are_not_compared(void **state) {
    (void)state;
    kg_record changed = record_of(8, 2, 9), given = record_of(8, 3, 9);
    changed.template_hash = "second";
    given.inputs = "theirs";
    add_record("a", record_of(8, 1, 1));
    add_record("b", changed);
    add_record("c", given);
    make_later("b");
    make_later("c");
    expect_winner("a", "b", 2);
    expect_winner("a", "c", 3);
}

static void estimate_yields_to_a_measurement_and_to_a_verified_estimate(void **state) {
    (void)state;
    add_record("a", record_of(8, 1, 9));
    add_record("b", estimate_of(2, 1, "none"));
    add_record("c", estimate_of(3, 2, "cpu"));
    expect_winner("a", "b", 1);
    expect_winner("b", "c", 3);
}

static void runner_up_returns_when_the_winner_proves_wrong_on_any_shape(void **state) {
    (void)state;
    add_record("a", record_of(8, 1, 1));
    add_record("b", record_of(8, 2, 2));
    add_record("c", wrong_result(99, 1));
    expect_winner("a", "c", 0);
    assert_ok(merge_files("a b", "ab"));
    expect_winner("ab", "c", 2);
}

static void wrong_result_of_another_version_counts_only_if_it_is_later(void **state) {
    (void)state;
    kg_record other_version = wrong_result(8, 1);
    other_version.template_hash = "second";
    add_record("a", record_of(8, 1, 1));
    add_record("b", other_version);
    copy_file("a", "c");
    make_later("b");
    expect_winner("a", "b", 0);
    run_sql("c", "UPDATE trials SET uid = '99' || substr(uid, 3)");
    expect_winner("b", "c", 1);
}

static void last_trial_stays_last_though_a_clock_was_ahead(void **state) {
    (void)state;
    add_record("a", record_of(8, 1, 1));
    make_later("a");
    add_record("b", record_of(8, 1, 2));
    assert_ok(merge_files("a b", "ab"));
    add_record("ab", record_of(8, 1, 3));
    merged("ab a b");
    assert_string_equal(
        run_sql("all", "SELECT group_concat(time_us) FROM (SELECT * FROM trials ORDER BY id)"),
        "2.0,1.0,3.0");
}

static void add_code(const char *name, const char *code) {
    kg_db *db = open_db(name, KG_DB_WRITE);
    assert_ok(kg_db_add_binary(db, &(kg_unit){.entry = "run", .hash = {"one"}}, "sm_90", "v1",
                               (kg_bytes){code, strlen(code)}));
    kg_db_close(db);
}

static void damaged_binary_is_not_carried_and_displaces_nothing(void **state) {
    (void)state;
    add_code("a", "sound");
    add_code("b", "other");
    run_sql("b", "UPDATE binaries SET code_hash = '0'");
    assert_string_equal(merged("b"), "");
    assert_string_equal(merged("a b"), contents_in("a"));
    assert_string_equal(merged("b a"), contents_in("a"));
    assert_ok(merge_files("a", "b"));
    assert_string_equal(contents_in("b"), contents_in("a"));
}

static const char *either(uint64_t *random, int odds, const char *rare, const char *usual) {
    return kg_random_below(random, odds) ? usual : rare;
}

/* Few values of each, so that rivals and ties are common. */
static void add_random_history(const char *name, uint64_t *random, int steps) {
    kg_db *db = open_db(name, KG_DB_WRITE);
    assert_ok(kg_db_execute(db, "PRAGMA synchronous = OFF"));
    for (int step = 0; step < steps; step++) {
        int n = kg_random_below(random, 3), tile = kg_random_below(random, 5);
        kg_record r = record_of(n, tile, 1 + kg_random_below(random, 2));
        r.template_hash = either(random, 4, "second", "first");
        r.inputs = either(random, 8, "theirs", NULL);
        r.evidence = either(random, 3, "estimated", "measured");
        r.model = *r.evidence == 'e' ? "no card" : either(random, 4, "H200", "H100");
        r.verified = *r.evidence == 'e' ? either(random, 2, "none", "cpu") : "device";
        r.default_time_us = kg_random_below(random, 9);
        int event = kg_random_below(random, 10);
        r.outcome = event == 0 ? KG_OUTCOME_WRONG : event == 1 ? KG_OUTCOME_CRASH : KG_OUTCOME_OK;
        assert_ok((event < 4 ? kg_db_add_trial : kg_db_add_winner)(db, &r));
        kg_unit unit = {.entry = "run", .hash = {{(char)('a' + tile)}}};
        assert_ok(kg_db_add_binary(db, &unit, "sm_90", "v1", (kg_bytes){&"xyz"[n], 1}));
    }
    assert_ok(kg_db_execute(db, "UPDATE binaries SET code = 'damaged' WHERE rowid % 4 = 0"));
    kg_db_close(db);
}

static kgen_status expect_not_wrong(void *db, const kg_record *winner) {
    bool is_wrong;
    KG_TRY(kg_db_is_known_wrong(db, winner, &is_wrong));
    return is_wrong ? kg_invalid("%s won, and is wrong", winner->params) : KGEN_OK;
}

static void expect_invariants(void) {
    kg_db *db = open_db("all", KG_DB_READ);
    assert_ok(kg_db_each_winner(db, NULL, expect_not_wrong, db));
    kg_db_close(db);
    assert_string_equal(run_sql("all", "SELECT dims FROM winner_results GROUP BY dims"
                                       " HAVING count(*) > 1 AND min(evidence) = 'estimated'"),
                        "");
    const char *counts_agree = text_of(
        "ATTACH '%s' AS a; ATTACH '%s' AS b; ATTACH '%s' AS c;"
        " SELECT count(*) = (SELECT count(*) FROM main.trials) FROM (SELECT uid FROM a.trials"
        " UNION SELECT uid FROM b.trials UNION SELECT uid FROM c.trials)",
        scratch_path("a"), scratch_path("b"), scratch_path("c"));
    assert_string_equal(run_sql("all", counts_agree), "1");
}

static void any_order_grouping_and_repetition_gives_the_same_file(void **state) {
    static const char *const others[] = {"a c b", "b a c", "b c a",     "c a b",      "c b a",
                                         "ab c",  "a bc",  "bc ab a b", "a a b b c c"};
    int winners = 0;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        uint64_t random = seed;
        remove_files(state);
        add_random_history("a", &random, 6);
        if (seed % 2)
            copy_file("a", "b");
        add_random_history("b", &random, 10);
        if (seed % 3 == 0)
            assert_ok(merge_files("a b", "c"));
        add_random_history("c", &random, 10);
        add_random_history("a", &random, 6);

        assert_ok(merge_files("a b", "ab"));
        assert_ok(merge_files("b c", "bc"));
        const char *wanted = merged("a b c");
        expect_invariants();
        winners += *winners_in("all") != '\0';
        for (int i = 0; i < KG_COUNT(others); i++)
            assert_string_equal(merged(others[i]), wanted);
        assert_ok(merge_files("all a", "all"));
        assert_string_equal(contents_in("all"), wanted);
        assert_ok(merge_files("a", "c"));
        assert_ok(merge_files("b", "c"));
        assert_string_equal(contents_in("c"), wanted);
    }
    assert_true(winners > 9);
}

#define with_no_files(test) cmocka_unit_test_setup(test, remove_files)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_no_files(fastest_winner_stands_with_its_gain),
        with_no_files(old_copy_does_not_bring_back_a_replaced_winner),
        with_no_files(times_of_other_sources_or_inputs_are_not_compared),
        with_no_files(estimate_yields_to_a_measurement_and_to_a_verified_estimate),
        with_no_files(runner_up_returns_when_the_winner_proves_wrong_on_any_shape),
        with_no_files(wrong_result_of_another_version_counts_only_if_it_is_later),
        with_no_files(last_trial_stays_last_though_a_clock_was_ahead),
        with_no_files(damaged_binary_is_not_carried_and_displaces_nothing),
        with_no_files(any_order_grouping_and_repetition_gives_the_same_file),
    };
    return run_test_group(tests);
}
