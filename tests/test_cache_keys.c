/* What misses the binary cache and what does not, and that options never share a record. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/compiler.h"
#include "base/random.h"
#include "tests/support/app.h"
#include "tests/support/command.h"
#include "tests/support/planting.h"
#include "tests/support/test_templates.h"

/* In a new process, since each asks for its compiler's version only once. */
static int start(app a) {
    pid_t process = fork();
    if (process == 0)
        _exit(run_app(&a));
    return ending_of(process);
}

static void expect_one_miss(app a) {
    assert_int_equal(start(a), APP_COMPILED);
    assert_int_equal(start(a), APP_USED_STORED);
}

static void edit(app a, const char *file, const char *script) {
    exits_with(0, shell("sed -i '%s' %s/%s", script, a.folder, file));
}

/* A copy of `scale` that also multiplies by a constant from a header's header. It has run once. */
static app warmed_copy(const char *name) {
    app a = {scratch_path(text_of("%s.db", name)), scratch_path(name), NULL, "cpu", 2};
    exits_with(0, shell("cp -r " SCALE " %s", a.folder));
    scratch_file(text_of("%s/outer.cuh", name), "#include \"more/inner.cuh\"\n");
    scratch_file(text_of("%s/more/inner.cuh", name), "constexpr float gain = 1;\n");
    edit(a, "scale.cu", "s/VECTOR\\] \\* /&gain * /; 1i #include \"outer.cuh\"");
    expect_one_miss(a);
    return a;
}

static void change_of_source_header_or_manifest_constant_misses(void **state) {
    (void)state;
    app a = warmed_copy("edited");
    edit(a, "more/inner.cuh", "s/1/3/");
    a.factor = 6;
    expect_one_miss(a);
    edit(a, "scale.cu", "s/gain \\* /&EXTRA * /");
    edit(a, "kernel.yaml", "1a constants: {extra: 5}");
    a.factor = 30;
    expect_one_miss(a);
    edit(a, "kernel.yaml", "s/extra: 5/extra: 7/");
    a.factor = 42;
    expect_one_miss(a);
    edit(a, "scale.cu", "s/EXTRA/-&/");
    a.factor = -42;
    expect_one_miss(a);
}

static void change_of_target_or_option_misses(void **state) {
    (void)state;
    app a = warmed_copy("targets");
    expect_one_miss((app){a.database, a.folder, NULL, "cpu64", 2});
    expect_one_miss((app){a.database, a.folder, "sign=minus", "cpu", -2});
    assert_int_equal(start(a), APP_USED_STORED);
}

static void change_of_compiler_misses(void **state) {
    (void)state;
    app a = warmed_copy("compilers");
    const char *usual = getenv("KGEN_CLANG");
    ran found = shell("for c in $KGEN_CLANG clang++-22 clang++-21 clang++-20 clang++; do"
                      " command -v $c && break; done | tr -d '\\n'");
    const char *other = scratch_file(
        "other-clang", text_of("#!/bin/sh\ncase $1 in -*version) echo 99.0.0; exit; esac\n"
                               "exec %s \"$@\"\n",
                               found.out));
    exits_with(0, shell("chmod +x %s", other));
    setenv("KGEN_CLANG", other, 1);
    expect_one_miss(a);
    usual ? setenv("KGEN_CLANG", usual, 1) : unsetenv("KGEN_CLANG");
    assert_int_equal(start(a), APP_USED_STORED);
}

/* Flags are fixed when kgen is built, so this makes the file look like another build's. */
static void change_of_flag_misses(void **state) {
    (void)state;
    char one[KG_IDENTITY_BYTES], other[KG_IDENTITY_BYTES];
    kg_compiler_identity("", (const char *const[]){"-O1", "-g", NULL}, one);
    kg_compiler_identity("", (const char *const[]){"-O2", "-g", NULL}, other);
    assert_string_not_equal(one, other);
    app a = warmed_copy("flags");
    query(a.database,
          "UPDATE binaries SET compiler = substr(compiler, 1, instr(compiler, ' #') - 1) || '%s'",
          other);
    expect_one_miss(a);
}

static void moving_or_touching_the_files_does_not_miss(void **state) {
    (void)state;
    app a = warmed_copy("before");
    app moved = {scratch_path("far/moved.db"), scratch_path("far/after"), NULL, "cpu", 2};
    exits_with(0, shell("mkdir %s && mv %s %s && mv %s %s && touch -d 2001-01-01 %s/*",
                        scratch_path("far"), a.database, moved.database, a.folder, moved.folder,
                        moved.folder));
    assert_int_equal(start(moved), APP_USED_STORED);
    exits_with(0, shell("ln -s far/after %s", scratch_path("link")));
    moved.folder = scratch_path("link/");
    assert_int_equal(start(moved), APP_USED_STORED);
}

enum { CALLS = 24, LABELS = 8 };

/* Values that would run together if they were joined, and an option that does not always apply.
 * The source reads none of them, so only the record's key can keep the calls apart. */
static const char more_options[] = "/^options:/a\\  a: {values: [1, 11]}\\n"
                                   "  b: {values: [1, 11, -1]}\\n"
                                   "  mode: {values: [on, one]}\\n"
                                   "  extra: {values: [0, 1, 2], default: 0, when: mode == one}";

static const char *options_of(int call) {
    static const char *const b[] = {"1", "11", "-1"};
    static const char *const rest[] = {"on", "one", "one extra=1", "one extra=2"};
    return text_of("a=%s b=%s mode=%s", call % 2 ? "11" : "1", b[call / 2 % 3], rest[call / 6]);
}

static const char *choice_for(kgen_store *store, const char *folder, int call, int64_t n) {
    kgen_kernel *kernel;
    kgen_plan *plan;
    assert_ok(kgen_kernel_open(store, folder, options_of(call), "cpu", &kernel));
    assert_ok(kgen_plan_open(kernel, &n, 1, &plan));
    const char *description = text_of("%s", kgen_plan_describe(plan));
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    return description;
}

static void calls_that_differ_in_any_option_share_no_record(void **state) {
    (void)state;
    app a = warmed_copy("options");
    edit(a, "kernel.yaml", more_options);
    for (uint64_t seed = 1; seed <= 3; seed++) {
        uint64_t random = seed;
        int labels[CALLS]; /* 0 where there is no winner */
        query(a.database, "DELETE FROM winners");
        for (int call = 0; call < CALLS; call++) {
            labels[call] = kg_random_below(&random, 2) * (1 + kg_random_below(&random, LABELS));
            if (labels[call])
                assert_ok(plant(a.database,
                                (planted){a.folder, "cpu", text_of("n=8 %s", options_of(call)),
                                          .params = text_of("label=%d", labels[call])}));
        }
        kgen_store *store;
        assert_ok(kgen_store_open(&store));
        assert_ok(kgen_store_add(store, a.database, KGEN_DATABASE_LOCAL));
        for (int call = 0; call < CALLS; call++)
            for (int64_t n = 8; n <= 10; n += 2) {
                const char *choice = choice_for(store, a.folder, call, n);
                assert_contains(choice, !labels[call] ? "default" : n == 8 ? "exact" : "nearest");
                assert_contains(choice, text_of("label=%d", labels[call]));
            }
        kgen_store_close(store);
    }
    ran tuned = exits_with(0, shell("kgen tune %s n=8 a=1,11 b=1,11 mode=on,one --trials 1 --json"
                                    " --arch cpu",
                                    a.folder));
    assert_null(strstr(tuned.err, "earlier runs"));
    assert_string_equal(query(getenv("KGEN_DB"), "SELECT count(*) FROM winners"), "8\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(change_of_source_header_or_manifest_constant_misses),
        cmocka_unit_test(change_of_target_or_option_misses),
        cmocka_unit_test(change_of_compiler_misses),
        cmocka_unit_test(change_of_flag_misses),
        cmocka_unit_test(moving_or_touching_the_files_does_not_miss),
        cmocka_unit_test(calls_that_differ_in_any_option_share_no_record), /* it compiles here */
    };
    return run_test_group(tests);
}
