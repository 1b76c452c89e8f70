/* Tuning for a GPU that is not there, and explaining the result. */

#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/planting.h"
#include "tests/support/test_templates.h"

#define ESTIMATED "tests/templates/estimated"
#define FOR_AMD " --arch gfx942:sramecc+:xnack- --db \"%s\""

static const char *estimates;

static ran estimate_once(void) {
    static ran tuned;
    require_compiler(kg_compiler_for(target_named("gfx942")));
    if (!estimates) {
        estimates = scratch_path("it's here.db");
        tuned = exits_with(
            0, shell("kgen tune " ESTIMATED " --estimate --trials 99 --json" FOR_AMD, estimates));
    }
    return tuned;
}

static void the_best_that_fits_and_is_right_wins_as_an_estimate(void **state) {
    (void)state;
    ran tuned = estimate_once();
    assert_string_equal(printed(tuned, "variant.kind"), "good");
    assert_string_equal(printed(tuned, "arch"), "gfx942");
    assert_string_equal(printed(tuned, "evidence"), "estimated");
    assert_string_equal(printed(tuned, "verified"), "cpu");
    const char *trials = query(estimates, "SELECT printf('%%s %%s %%s %%d: %%s', params, outcome, "
                                          "verified, samples, message) FROM trial_results");
    assert_contains(trials, "\"slow\"} ok none 0");
    assert_contains(trials, "\"wrong_in_wide_waves\"} wrong none 0: on cpu64 with n=");
    assert_contains(trials, "\"wrong_past_one_block\"} wrong none 0");
    assert_contains(trials, "\"wrong_by_a_fact\"} wrong none 0");
    assert_contains(trials, "\"part_of_a_wave\"} crash none 0");
    assert_contains(trials, "\"gpu_only\"} ok none 0: NOT VERIFIED");
    assert_contains(trials, "\"spills\"} unfit none 0: it spills");
    assert_contains(trials, "\"too_big\"} unfit none 0: a block of copy, with 80000 shared bytes");
    assert_contains(trials, "\"syntax\"} compile none 0");
    assert_string_equal(query(estimates, "SELECT count(*) FROM binaries WHERE arch = 'gfx942'"),
                        "9\n");
}

static void the_default_stays_unless_the_gain_is_beyond_the_models_error(void **state) {
    (void)state;
    const char *copy = scratch_path("close");
    require_compiler(kg_compiler_for(target_named("gfx942")));
    exits_with(0, shell("cp -r " ESTIMATED
                        " %s && sed -i 's/? 3000 : .*100/? 8700 : 9900/' %s/kernel.yaml",
                        copy, copy));
    ran tuned = exits_with(0, shell("kgen tune %s --estimate --trials 2 --json" FOR_AMD, copy,
                                    scratch_path("close.db")));
    assert_string_equal(printed(tuned, "variant.kind"), "slow");
    assert_contains(query(scratch_path("close.db"),
                          "SELECT params FROM trial_results ORDER BY time_us LIMIT 1"),
                    "good");
}

static void it_says_that_nothing_was_timed_and_what_to_run(void **state) {
    (void)state;
    ran tuned = estimate_once();
    assert_contains(tuned.err, "Nothing was timed");
    assert_contains(tuned.err, text_of("kgen tune " ESTIMATED " --arch gfx942 --db '%s'\n",
                                       scratch_path("it'\\''s here.db")));
}

static void explain_gives_the_reason_the_figures_and_the_rivals(void **state) {
    (void)state;
    estimate_once();
    ran exact = exits_with(0, shell("kgen explain " ESTIMATED " n=100000000" FOR_AMD, estimates));
    assert_contains(exact.out, "exact: ");
    assert_contains(exact.out, "never timed");
    assert_contains(exact.out, "kind=spills: it spills");
    ran nearest =
        exits_with(0, shell("kgen explain " ESTIMATED " n=5000 --json" FOR_AMD, estimates));
    assert_string_equal(printed(nearest, "chosen"), "nearest");
    assert_string_equal(printed(nearest, "tuned_dims.n"), "100000000");
    assert_contains(nearest.out, "\"spill_bytes\": 0");
    ran code = exits_with(0, shell("kgen explain " ESTIMATED " n=9 --variant kind=spills --source "
                                   "--disassembly" FOR_AMD,
                                   estimates));
    assert_contains(code.out, "float kept[200]");
    assert_contains(code.out, "scratch_store");
    assert_contains(code.out, "s_endpgm");
}

static void a_kernel_that_always_spills_is_still_estimated_with_a_warning(void **state) {
    (void)state;
    estimate_once();
    ran tuned = exits_with(
        0,
        shell("kgen tune " ESTIMATED " n=999 --variant kind=spills --estimate" FOR_AMD, estimates));
    assert_contains(tuned.err, "every variant that was compiled spills");
}

static void a_kernel_that_only_a_gpu_can_run_is_marked_unverified(void **state) {
    (void)state;
    estimate_once();
    ran tuned = exits_with(0, shell("kgen tune " ESTIMATED
                                    " n=888 --variant kind=gpu_only --estimate --json" FOR_AMD,
                                    estimates));
    assert_string_equal(printed(tuned, "verified"), "none");
    assert_contains(tuned.err, "NOT VERIFIED");
    assert_contains(exits_with(0, shell("kgen explain " ESTIMATED " n=888" FOR_AMD, estimates)).out,
                    "NOT VERIFIED");
}

static void proof_is_not_worth_a_far_slower_variant(void **state) {
    (void)state;
    const char *copy = scratch_path("far"), *db = scratch_path("far.db");
    require_compiler(kg_compiler_for(target_named("gfx942")));
    exits_with(0,
               shell("cp -r " ESTIMATED " %s && sed -i 's/2900 : 100/100 : 9000/' %s/kernel.yaml",
                     copy, copy));
    ran tuned = exits_with(0, shell("kgen tune %s --estimate --trials 3 --json" FOR_AMD, copy, db));
    assert_string_equal(printed(tuned, "variant.kind"), "gpu_only");
    assert_string_equal(printed(tuned, "verified"), "none");
}

static void a_stage_with_tensor_maps_is_never_compiled_for_the_cpu(void **state) {
    (void)state;
    const char *db = scratch_path("mapped.db");
    require_compiler(&kg_nvrtc);
    assert_contains(
        exits_with(0, shell("kgen tune " MAPPED " --estimate --trials 2 --arch sm_90 --db %s", db))
            .err,
        "NOT VERIFIED until `kgen check` runs on the card");
    assert_string_equal(query(db, "SELECT DISTINCT arch FROM binaries"), "sm_90\n");
}

static void a_pass_on_a_tiny_shape_proves_nothing_of_a_large_one(void **state) {
    (void)state;
    require_compiler(kg_compiler_for(target_named("gfx942")));
    ran tuned = exits_with(1, shell("kgen tune " ESTIMATED " n=200,100000 --estimate --variant "
                                    "kind=wrong_past_one_block" FOR_AMD,
                                    scratch_path("tiny.db")));
    assert_contains(tuned.err, "n=100000: rejected (wrong)");
}

static void explain_writes_nothing(void **state) {
    (void)state;
    estimate_once();
    const char *before = shell("cksum < \"%s\"", estimates).out, *typo = scratch_path("typo.db");
    exits_with(0, shell("kgen explain " ESTIMATED " n=9 --arch cpu --db \"%s\"", estimates));
    assert_string_equal(shell("cksum < \"%s\"", estimates).out, before);
    assert_contains(
        exits_with(1, shell("kgen explain " ESTIMATED " n=9 --arch cpu --db %s", typo)).err,
        "typo.db");
    exits_with(1, shell("test -e %s", typo));
}

static void a_wrong_kernel_gets_no_estimate(void **state) {
    (void)state;
    estimate_once();
    exits_with(1, shell("kgen tune " ESTIMATED
                        " n=777 --variant kind=wrong_in_wide_waves --estimate" FOR_AMD,
                        estimates));
    assert_string_equal(
        query(estimates, "SELECT count(*) FROM winner_results WHERE dims LIKE '%%777%%'"), "0\n");
}

/* The CPU target plays the card. */
static void a_run_on_the_card_tries_the_estimate_first_and_replaces_it(void **state) {
    (void)state;
    const char *db = scratch_path("card.db");
    assert_ok(plant(db, (planted){ESTIMATED, "cpu", "n=300", "kind=spills", .is_estimate = true,
                                  .is_other_model = true}));
    exits_with(0, shell("kgen tune " ESTIMATED " n=300 --arch cpu --trials 2 --db %s", db));
    assert_string_equal(
        query(db,
              "SELECT params FROM trial_results WHERE evidence = 'measured' ORDER BY id LIMIT 2"),
        "{\"kind\":\"spills\"}\n{\"kind\":\"slow\"}\n");
    assert_ok(plant(db, (planted){ESTIMATED, "cpu", "n=300", "kind=good", .is_estimate = true,
                                  .is_other_model = true}));
    assert_string_equal(query(db, "SELECT evidence FROM winner_results"), "measured\n");
}

static void what_cannot_be_estimated_or_checked_is_refused(void **state) {
    (void)state;
    assert_contains(exits_with(2, shell("kgen tune topk --estimate --arch cpu")).err,
                    "GPU architecture");
    assert_contains(exits_with(2, shell("kgen tune topk --arch gfx950:xnak+")).err,
                    "unknown architecture");
    assert_contains(exits_with(2, shell("kgen tune topk --arch sm_90:xnack+")).err,
                    "unknown architecture");
    assert_contains(exits_with(2, shell("kgen tune topk --arch hip:x")).err, "like hip:0");
    assert_contains(
        exits_with(1, shell("HIP_VISIBLE_DEVICES=-1 kgen check topk --arch gfx90a")).err,
        "needs the card");
    assert_contains(
        exits_with(1,
                   shell("KGEN_CLANG=/none KGEN_HIPRTC=/none kgen tune --arch gfx950 --estimate"))
            .err,
        "Clang and LLD 20 or later");
}

static void a_hiprtc_that_does_not_know_the_gpu_is_never_asked(void **state) {
    (void)state;
    const kg_target *newest = target_named("gfx950");
    require_compiler(&kg_hiprtc);
    if (kg_hiprtc_knows(newest)) {
        print_message("skipped: this hipRTC knows gfx950\n");
        skip();
    }
    kg_template *t = template_in(ESTIMATED);
    kg_unit unit;
    kg_bytes binary;
    assert_ok(generate_unit(t, "gfx950", "n=1", NULL, &unit));
    assert_fails(kg_hiprtc.compile(&test_arena, &unit, newest, &binary), KGEN_ERROR_UNAVAILABLE,
                 "too old");
    assert_ptr_equal(kg_compiler_for(newest), &kg_clang_amd);
    assert_ptr_equal(kg_compiler_for(target_named("gfx942")), &kg_hiprtc);
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_that_fits_and_is_right_wins_as_an_estimate),
        cmocka_unit_test(the_default_stays_unless_the_gain_is_beyond_the_models_error),
        cmocka_unit_test(it_says_that_nothing_was_timed_and_what_to_run),
        cmocka_unit_test(explain_gives_the_reason_the_figures_and_the_rivals),
        cmocka_unit_test(a_kernel_that_always_spills_is_still_estimated_with_a_warning),
        cmocka_unit_test(a_kernel_that_only_a_gpu_can_run_is_marked_unverified),
        cmocka_unit_test(proof_is_not_worth_a_far_slower_variant),
        cmocka_unit_test(a_stage_with_tensor_maps_is_never_compiled_for_the_cpu),
        cmocka_unit_test(a_pass_on_a_tiny_shape_proves_nothing_of_a_large_one),
        cmocka_unit_test(explain_writes_nothing),
        cmocka_unit_test(a_wrong_kernel_gets_no_estimate),
        cmocka_unit_test(a_run_on_the_card_tries_the_estimate_first_and_replaces_it),
        cmocka_unit_test(what_cannot_be_estimated_or_checked_is_refused),
        cmocka_unit_test(a_hiprtc_that_does_not_know_the_gpu_is_never_asked),
    };
    return run_test_group(tests);
}
