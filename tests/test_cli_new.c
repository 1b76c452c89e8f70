/* kgen new. */
#include "tests/support/command.h"
#include "tests/support/manifests.h"

static ran in_scratch(const char *command) {
    return shell("mkdir -p %s && cd %s && %s", scratch_path("new"), scratch_path("new"), command);
}

static void a_new_template_passes_at_once(void **state) {
    (void)state;
    assert_contains(exits_with(0, in_scratch("kgen new saxpy")).out, "\n  kgen check ./saxpy\n");
    ran checked = exits_with(0, in_scratch("kgen check saxpy --arch cpu64 --trials 3 --json"));
    assert_string_equal(printed(checked, "passed"), "3");
    ran tuned = exits_with(0, in_scratch("kgen tune saxpy --arch cpu --trials 2 --json"));
    assert_string_equal(printed(tuned, "template"), "saxpy");
    assert_string_equal(printed(tuned, "rejected"), "0");
}

static void estimate_for(const char *arch) {
    require_compiler(kg_compiler_for(target_named(arch)));
    ran tuned = exits_with(
        0,
        in_scratch(text_of("kgen new %s >&2 && kgen tune %s --arch %s --estimate --trials 1 --json",
                           arch, arch, arch)));
    assert_string_equal(printed(tuned, "evidence"), "estimated");
    assert_string_equal(printed(tuned, "verified"), "cpu");
}

static void it_can_be_estimated_for_amd(void **state) {
    (void)state;
    estimate_for("gfx950");
}

static void it_can_be_estimated_for_nvidia(void **state) {
    (void)state;
    estimate_for("sm_90");
}

static void keywords_paths_and_hyphens_give_working_templates(void **state) {
    (void)state;
    static const struct {
        const char *given, *name;
    } cases[] = {{"int", "int"},
                 {"null", "null"},
                 {"starter_2", "starter_2"},
                 {"\"it's a\"/deep/Rms-Norm/", "Rms_Norm"},
                 {"$(printf 'a%.0s' $(seq 53))", NULL}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        /* It runs the first command that is printed, as it is printed. */
        ran checked = exits_with(
            0, in_scratch(text_of("eval \"$(kgen new %s | grep 'kgen check')\" --arch cpu "
                                  "--trials 1 --json",
                                  cases[i].given)));
        assert_string_equal(printed(checked, "template"),
                            cases[i].name ? cases[i].name : repeated("a", 53));
    }
}

static void bad_names_are_refused_and_nothing_is_made(void **state) {
    (void)state;
    const char *const names[] = {"''",          ".",     "a/..",           "/",
                                 "9lives",      "'a b'", "a/b.c",          "'a\"'",
                                 "n\xc3\xa4he", "_mine", repeated("a", 54)};
    const char *inside = text_of("mkdir -p %s && cd %s", scratch_path("bad"), scratch_path("bad"));
    for (int i = 0; i < KG_COUNT(names); i++)
        assert_contains(exits_with(2, shell("%s && kgen new %s", inside, names[i])).err,
                        "cannot name a template");
    assert_contains(exits_with(2, shell("%s && kgen new a/TopK", inside)).err, "is a built-in");
    assert_contains(exits_with(2, shell("%s && kgen new", inside)).err, "Usage: kgen new NAME");
    /* A limit on the size of files stands for a full disk. */
    exits_with(1, shell("%s && trap '' XFSZ && ulimit -f 0 && kgen new fine", inside));
    assert_string_equal(shell("%s && ls -A", inside).out, "");
}

static void nothing_is_overwritten(void **state) {
    (void)state;
    const char *mine = scratch_file("new/mine/kernel.cu", "precious");
    assert_contains(exits_with(2, in_scratch("kgen new mine")).err, "is there already");
    exits_with(2, in_scratch("ln -s mine link && kgen new link"));
    assert_string_equal(shell("cat %s && ls %s", mine, scratch_path("new/mine")).out,
                        "preciouskernel.cu\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_template_passes_at_once),
        cmocka_unit_test(it_can_be_estimated_for_amd),
        cmocka_unit_test(it_can_be_estimated_for_nvidia),
        cmocka_unit_test(keywords_paths_and_hyphens_give_working_templates),
        cmocka_unit_test(bad_names_are_refused_and_nothing_is_made),
        cmocka_unit_test(nothing_is_overwritten),
    };
    return run_test_group(tests);
}
