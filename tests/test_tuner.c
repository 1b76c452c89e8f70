/* Wrong never wins. Workers are the kgen executable again, so these tests go through it. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/command.h"
#include "tests/support/test_templates.h"

#define ON_CPU " --arch cpu --jobs 2 --json"

/* A copy of a database with every binary so far, and no results. */
static const char *fresh_database(void) {
    static const char *latest;
    static int count;
    const char *path = scratch_path(text_of("%d.db", count++));
    if (latest) {
        query(latest, "VACUUM INTO '%s'", path);
        query(path, "DELETE FROM winners; DELETE FROM trials");
    }
    return latest = path;
}

static void only_the_right_variant_wins_and_each_failure_has_its_cause(void **state) {
    (void)state;
    static const struct {
        const char *flaw, *outcome, *cause;
    } failures[] = {
        {"inexact", "wrong", "'y' differs from the reference in 1 elements, such as element 0"},
        {"gives_nan", "wrong", "'y' differs"},
        {"on_zeros", "wrong", "on the data 'zeros'"},
        {"on_odd_sizes", "wrong", "'y' differs"},
        {"on_misaligned", "wrong", "aligned only as"},
        {"unwritten", "wrong", "such as element 1"},
        {"in_place", "wrong", "'total' differs"},
        {"overrun", "wrong", "past the end of 'y'"},
        {"underrun", "wrong", "before the start of 'total'"},
        {"workspace_overrun", "wrong", "past the end of 'the workspace'"},
        {"trusts_workspace", "wrong", "'y' differs"},
        {"changes_input", "wrong", "changed the input 'x'"},
        {"race", "wrong", "'y' differs"},
        {"leap", "wrong", "far outside 'y'"},
        {"far", "crash", "the worker died"},
        {"wild", "crash", "the worker died"},
        {"crash", "crash", "trapped"},
        {"hang", "timeout", "did not end within 4 s"},
        {"syntax", "compile", "this variant does not compile"},
    };
    const char *db = fresh_database();
    ran tuned =
        exits_with(0, shell("ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0 kgen tune " FAULTY ON_CPU
                            " --trials 99 --timeout 4s --db %s",
                            db));
    /* It traps unless its in-place tensor is restored before each run, the timed ones too. */
    assert_string_equal(printed(tuned, "variant.flaw"), "none");
    assert_string_equal(printed(tuned, "rejected"), text_of("%d", KG_COUNT(failures)));
    assert_string_equal(query(db, "SELECT params FROM winner_results"), "{\"flaw\":\"none\"}\n");
    for (int i = 0; i < KG_COUNT(failures); i++) {
        const char *trials = query(db,
                                   "SELECT printf('%%s %%s %%d: %%s', outcome, verified, samples, "
                                   "message) FROM trial_results WHERE params = '{\"flaw\":\"%s\"}'",
                                   failures[i].flaw);
        assert_contains(trials, text_of("%s none 0: ", failures[i].outcome));
        assert_contains(trials, failures[i].cause);
    }

    const char *rejections = "SELECT count(*) FROM trials WHERE outcome != 'ok'";
    ran again = exits_with(0, shell("kgen tune " FAULTY ON_CPU " --db %s", db));
    assert_string_equal(printed(again, "variant.flaw"), "none");
    assert_string_equal(printed(again, "reused"), text_of("%d", KG_COUNT(failures) + 1));
    assert_contains(again.err, "skipped, as rejected earlier");
    assert_string_equal(query(db, "%s", rejections), text_of("%d\n", KG_COUNT(failures)));
}

static void a_crash_is_skipped_on_other_shapes_until_asked_or_the_source_changes(void **state) {
    (void)state;
    const char *db = fresh_database(), *copy = faulty_with("flaw == none || flaw == crash");
    const char *tune = text_of("kgen tune %s" ON_CPU " --db %s", copy, db);
    const char *crashes = "SELECT group_concat(dims) FROM trial_results WHERE outcome = 'crash'";
    assert_contains(exits_with(0, shell("%s n=4,5", tune)).err, "on another shape");
    assert_string_equal(query(db, "%s", crashes), "{\"n\":4}\n");
    exits_with(0, shell("%s n=5 --fresh", tune));
    exits_with(0, shell("echo >> %s/faulty.cu && %s n=6", copy, tune));
    assert_string_equal(query(db, "%s", crashes), "{\"n\":4},{\"n\":5},{\"n\":6}\n");
}

static void an_unwritten_element_is_caught_right_after_a_correct_variant(void **state) {
    (void)state;
    const char *db = fresh_database(), *copy = faulty_with("flaw == none || flaw == unwritten");
    exits_with(0, shell("kgen tune %s" ON_CPU " --db %s", copy, db));
    assert_string_equal(query(db, "SELECT outcome FROM trials ORDER BY id"), "ok\nwrong\nok\n");
}

static void variants_that_launch_the_same_code_are_compiled_and_timed_once(void **state) {
    (void)state;
    const char *db = scratch_path("twins.db"), *calls = scratch_path("calls");
    const char *clang = scratch_file(
        "clang",
        text_of("#!/bin/sh\ngrep -qs scale.cu kgen_variant.cu && echo >> %s\nexec %s \"$@\"\n",
                calls, "\"$(command -v clang++-22 || command -v clang++)\""));
    ran tuned = exits_with(0, shell("chmod +x %s && KGEN_CLANG=%s kgen tune " SCALE
                                    " n=8 --arch cpu --jobs 8 --json --db %s",
                                    clang, clang, db));
    assert_string_equal(printed(tuned, "trials"), "27");
    assert_string_equal(shell("cat %s", calls).out, "\n\n\n");
    assert_string_equal(
        query(db, "SELECT count(DISTINCT variant_id) FROM trials WHERE samples > 0"), "3\n");
    assert_string_equal(
        query(db, "SELECT count(*) FROM trials WHERE message LIKE 'the same code%%'"), "24\n");
}

static void the_same_binary_with_another_launch_is_a_variant_of_its_own(void **state) {
    (void)state;
    const char *db = fresh_database(), *copy = scratch_path("shorter");
    exits_with(
        0,
        shell("cp -r " SCALE
              " %s && sed -i 's/products, n, factor/products, n - label, factor/' %s/kernel.yaml",
              copy, copy));
    ran tuned = exits_with(0, shell("kgen tune %s n=9" ON_CPU " --db %s", copy, db));
    assert_string_equal(printed(tuned, "rejected"), "8");
}

static void earlier_trials_count_unless_the_scalars_differ(void **state) {
    (void)state;
    const char *tune = text_of("kgen tune " SCALE " n=8" ON_CPU " --db %s", fresh_database());
    static const char *const runs[][3] = {{"--trials 4", "4", "0"},
                                          {"--trials 6", "6", "4"},
                                          {"--trials 5 factor=3", "5", "0"},
                                          {"--trials 5 sign=minus", "5", "0"},
                                          {"--trials 3 --fresh", "3", "0"}};
    for (int i = 0; i < KG_COUNT(runs); i++) {
        ran tuned = exits_with(0, shell("%s %s", tune, runs[i][0]));
        assert_string_equal(printed(tuned, "trials"), runs[i][1]);
        assert_string_equal(printed(tuned, "reused"), runs[i][2]);
    }
}

static void a_search_starts_from_the_winners_of_nearby_shapes(void **state) {
    (void)state;
    const char *db = fresh_database(), *tune = text_of("kgen tune " SCALE ON_CPU " --db %s", db);
    exits_with(0, shell("%s n=4000 --variant vector=4,label=7", tune));
    exits_with(0, shell("%s n=12 --variant vector=1,label=3", tune));
    exits_with(0, shell("%s n=8 --trials 3", tune));
    assert_string_equal(
        query(db, "SELECT params FROM trial_results WHERE dims LIKE '%%:8,%%' ORDER BY id LIMIT 3"),
        "{\"vector\":1,\"label\":3}\n{\"vector\":2,\"label\":0}\n{\"vector\":4,\"label\":7}\n");
}

static void a_winner_that_proves_wrong_on_another_shape_never_wins_again(void **state) {
    (void)state;
    const char *db = fresh_database();
    const char *tune = text_of("kgen tune " FAULTY ON_CPU " --db %s --variant flaw=", db);
    const char *bench = text_of("kgen bench " FAULTY " n=8 --arch cpu --json --db %s", db);
    exits_with(0, shell("%son_odd_sizes n=8", tune));
    assert_string_equal(printed(exits_with(0, shell("%s", bench)), "chosen"), "exact");

    ran failed = exits_with(1, shell("%son_odd_sizes n=9", tune));
    assert_contains(failed.err, "no variant passed");
    assert_string_equal(failed.out, "");
    assert_string_equal(printed(exits_with(0, shell("%s", bench)), "variant.flaw"), "none");
    /* A race may well pass the next time, so passing again does not clear it. */
    assert_contains(exits_with(1, shell("%son_odd_sizes n=8", tune)).err, "an earlier trial");
}

static const char *with_a_dead_param(const char *condition) {
    const char *copy = faulty_with(condition);
    exits_with(0, shell("sed -i 's/^params:/&\\n  unread: [0, 1]/' %s/kernel.yaml", copy));
    return copy;
}

static void wrong_code_does_not_win_under_other_params(void **state) {
    (void)state;
    const char *copy = with_a_dead_param("flaw == none || flaw == on_odd_sizes");
    const char *rest = text_of("%s --arch cpu --json --db %s", copy, fresh_database());
    exits_with(0, shell("kgen tune %s n=8 --variant flaw=on_odd_sizes,unread=0", rest));
    exits_with(1, shell("kgen check %s n=9 --variant flaw=on_odd_sizes,unread=1", rest));
    assert_string_equal(printed(exits_with(0, shell("kgen bench %s n=8", rest)), "chosen"),
                        "default");
    assert_string_equal(printed(exits_with(0, shell("kgen tune %s n=6", rest)), "variant.flaw"),
                        "none");
}

static void a_shape_whose_winner_proves_wrong_later_in_the_run_is_tuned_again(void **state) {
    (void)state;
    const char *db = fresh_database(), *copy = faulty_with("flaw == none || flaw == on_odd_sizes");
    ran tuned = exits_with(0, shell("kgen tune %s n=8,9" ON_CPU " --db %s", copy, db));
    assert_contains(tuned.err, "n=8: its winner proved wrong");
    assert_string_equal(query(db, "SELECT params FROM winner_results"),
                        "{\"flaw\":\"none\"}\n{\"flaw\":\"none\"}\n");
}

static void a_winner_that_crashes_elsewhere_serves_only_its_own_shape(void **state) {
    (void)state;
    const char *copy = faulty_with("flaw == none || flaw == crash");
    const char *rest = text_of("%s --arch cpu --json --db %s", copy, fresh_database());
    exits_with(0, shell("sed -i 's/FLAW == FLAW_CRASH/(& \\&\\& n == 3)/' %s/faulty.cu", copy));
    exits_with(0, shell("kgen tune %s n=8", rest));
    assert_string_equal(printed(exits_with(0, shell("kgen bench %s n=6", rest)), "chosen"),
                        "nearest");
    exits_with(1, shell("kgen check %s n=3", rest));
    assert_string_equal(printed(exits_with(0, shell("kgen bench %s n=6", rest)), "chosen"),
                        "default");
    assert_string_equal(printed(exits_with(0, shell("kgen bench %s n=8", rest)), "chosen"),
                        "exact");
}

static void a_scalar_that_no_variant_can_meet_bans_none(void **state) {
    (void)state;
    const char *db = fresh_database(), *copy = scratch_path("capped");
    exits_with(0,
               shell("cp -r " SCALE " %s && sed -i 's/: factor)/: min(factor, 9.f))/' %s/scale.cu",
                     copy, copy));
    exits_with(1, shell("kgen check %s n=9 factor=50" ON_CPU " --db %s", copy, db));
    assert_string_equal(query(db, "SELECT count(*) FROM trials"), "0\n");
}

static void a_longer_timeout_gives_a_hung_variant_another_try(void **state) {
    (void)state;
    const char *db = fresh_database(), *copy = faulty_with("flaw == none || flaw == hang");
    static const char *const limits[] = {"2.1s", "2.1s", "2.2s"};
    for (int i = 0; i < KG_COUNT(limits); i++)
        exits_with(0, shell("kgen tune %s" ON_CPU " --timeout %s --db %s", copy, limits[i], db));
    assert_string_equal(query(db, "SELECT message FROM trials WHERE outcome = 'timeout'"),
                        "it did not end within 2.1 s\nit did not end within 2.2 s\n");
}

static void a_twin_is_timed_once_its_original_is_left_out(void **state) {
    (void)state;
    const char *db = fresh_database(),
               *tune = text_of("kgen tune " SCALE " n=8" ON_CPU " --db %s", db);
    exits_with(0, shell("%s && %s --variant label=5", tune, tune));
    assert_string_equal(query(db, "SELECT count(DISTINCT params) FROM trial_results"
                                  " WHERE params LIKE '%%\"label\":5%%' AND samples > 0"),
                        "3\n");
}

static void fixing_params_does_not_unseat_a_faster_winner(void **state) {
    (void)state;
    const char *db = fresh_database();
    const char *tune = text_of("kgen tune " FAULTY " n=8" ON_CPU " --db %s --variant flaw=", db);
    exits_with(0,
               shell("%son_odd_sizes", tune)); /* it is right for this size, and skips the delay */
    assert_contains(exits_with(0, shell("%snone", tune)).err, "stays");
    assert_string_equal(query(db, "SELECT params FROM winner_results"),
                        "{\"flaw\":\"on_odd_sizes\"}\n");
}

static void check_and_bench_fail_on_a_wrong_variant_and_store_no_time(void **state) {
    (void)state;
    const char *db = fresh_database();
    ran checked =
        exits_with(1, shell("kgen check " FAULTY ON_CPU " --variant flaw=overrun --db %s", db));
    assert_string_equal(printed(checked, "failed"), "1");
    assert_contains(checked.err, "past the end of 'y'");
    ran benched = exits_with(
        1, shell("kgen bench " FAULTY " --arch cpu --variant flaw=on_zeros --db %s", db));
    assert_contains(benched.err, "on the data 'zeros'");
    assert_string_equal(benched.out, "");
    assert_string_equal(query(db, "SELECT outcome FROM trials"), "wrong\n");
}

static const char *order_of_trials(int seed, int jobs, int trials, int fixed) {
    const char *db = fresh_database();
    exits_with(0,
               shell("kgen tune " SCALE " n=8 --arch cpu --trials %d --seed %d --jobs %d --db %s",
                     trials, seed, jobs, db));
    assert_string_equal(query(db, "SELECT count(DISTINCT variant_id) FROM trials"),
                        text_of("%d\n", trials));
    return query(db, "SELECT params FROM trial_results ORDER BY id LIMIT %d", fixed);
}

static void the_seed_alone_fixes_the_opening_and_all_of_an_exhaustive_search(void **state) {
    (void)state;
    static const int counts[][2] = {{12, 9}, {27, 27}};
    for (int i = 0; i < KG_COUNT(counts); i++) {
        int trials = counts[i][0], fixed = counts[i][1];
        const char *order = order_of_trials(5, 3, trials, fixed),
                   *fallback = "{\"vector\":2,\"label\":0}";
        assert_memory_equal(order, fallback, strlen(fallback));
        assert_string_equal(order_of_trials(5, 1, trials, fixed), order);
        assert_string_not_equal(order_of_trials(6, 2, trials, fixed), order);
    }
}

static void a_spent_budget_still_gives_each_shape_a_winner(void **state) {
    (void)state;
    const char *db = fresh_database();
    ran tuned =
        exits_with(0, shell("kgen tune " SCALE " n=7,8 --budget 0.001ms" ON_CPU " --db %s", db));
    assert_contains(tuned.err, "no time to search 2 of the shapes");
    assert_string_equal(query(db, "SELECT count(*) FROM winners"), "2\n");
}

static void a_fault_of_the_template_is_not_blamed_on_a_variant(void **state) {
    (void)state;
    static const struct {
        const char *edit;
        int status;
        const char *cause;
    } cases[] = {
        {"echo '#error broken' >> reference.cu", 1, "or its reference"},
        {"sed -i 's/total.i. += 10/__builtin_trap()/' reference.cu", 1, "reference"},
        {"sed -i '/^reference:/,/compare:/d' kernel.yaml", 2, "has no 'reference'"},
        {"sed -i '/^  compare:/c\\  check: [{entry: judge, source: reference.cu, when: n > 99, "
         "grid: 1,"
         " block: 1, args: [y, total, faults]}]' kernel.yaml",
         2, "nothing verifies 'y'"},
        {"echo 'constraints: [{require: flaw != flaw}]' >> kernel.yaml", 2, "no variant is legal"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        const char *db = fresh_database(), *copy = scratch_path(text_of("copy%d", i));
        exits_with(0, shell("cp -r " FAULTY " %s && cd %s && %s", copy, copy, cases[i].edit));
        ran tuned = exits_with(cases[i].status, shell("kgen tune %s" ON_CPU " --db %s", copy, db));
        assert_contains(tuned.err, cases[i].cause);
        assert_string_equal(query(db, "SELECT count(*) FROM trials"), "0\n");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_right_variant_wins_and_each_failure_has_its_cause),
        cmocka_unit_test(a_crash_is_skipped_on_other_shapes_until_asked_or_the_source_changes),
        cmocka_unit_test(an_unwritten_element_is_caught_right_after_a_correct_variant),
        cmocka_unit_test(variants_that_launch_the_same_code_are_compiled_and_timed_once),
        cmocka_unit_test(the_same_binary_with_another_launch_is_a_variant_of_its_own),
        cmocka_unit_test(earlier_trials_count_unless_the_scalars_differ),
        cmocka_unit_test(a_search_starts_from_the_winners_of_nearby_shapes),
        cmocka_unit_test(a_winner_that_proves_wrong_on_another_shape_never_wins_again),
        cmocka_unit_test(wrong_code_does_not_win_under_other_params),
        cmocka_unit_test(a_shape_whose_winner_proves_wrong_later_in_the_run_is_tuned_again),
        cmocka_unit_test(a_winner_that_crashes_elsewhere_serves_only_its_own_shape),
        cmocka_unit_test(a_scalar_that_no_variant_can_meet_bans_none),
        cmocka_unit_test(a_longer_timeout_gives_a_hung_variant_another_try),
        cmocka_unit_test(a_twin_is_timed_once_its_original_is_left_out),
        cmocka_unit_test(fixing_params_does_not_unseat_a_faster_winner),
        cmocka_unit_test(check_and_bench_fail_on_a_wrong_variant_and_store_no_time),
        cmocka_unit_test(the_seed_alone_fixes_the_opening_and_all_of_an_exhaustive_search),
        cmocka_unit_test(a_spent_budget_still_gives_each_shape_a_winner),
        cmocka_unit_test(a_fault_of_the_template_is_not_blamed_on_a_variant),
    };
    return run_test_group(tests);
}
