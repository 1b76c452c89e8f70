/* From a workload file and the command line's values to problems. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "cli/problems.h"
#include "cli/workload.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"

#define SHAPES "tests/templates/shapes"
#define LOG_HEADER "template,arch,device,arguments,count\n"

static kg_template *t;
static cli_problems problems;

static int open_shapes(void **state) {
    (void)state;
    t = template_in(SHAPES);
    return 0;
}

static int close_template(void **state) {
    (void)state;
    kg_template_free(t);
    return 0;
}

static kgen_status expand(const char *file, const char *words) {
    char *pairs[8], *rest = text_of("%s", words);
    cli_line line = {&test_arena, .workload = scratch_file("w.csv", file), .pairs = pairs};
    while (*words && rest)
        pairs[line.pair_count++] = strsep(&rest, " ");
    return cli_expand_problems(&line, t, target_named("cpu"), &t->check_shapes, &problems);
}

static const char *listed(const char *file, const char *words) {
    const char *all = "";
    kg_settings_text text;
    assert_ok(expand(file, words));
    for (int i = 0; i < problems.count; i++)
        all = text_of("%s%s; ", all, cli_problem_text(t, &problems.items[i], &text));
    return all;
}

static void tables_of_other_tools_are_taken_as_they_are(void **state) {
    (void)state;
    static const char *const files[] = {
        "M,N,K\n1, 512, 64\n\n8, 32, 128\n\n",
        "gfx,M,N,K,Tile,us,name\ngfx950,1,512,64,7,5.4,_ZN5a\ngfx950,8,32,128,0,1e3,a<1;2>\n",
        ",k,n,m\n0,64.0,512.0,1.0\n1,128.00,32,8\n",
        "m,n,k\n1E+00,5.12E+02,6.4000e+01\n8,32,128\n",
        "Shapes, by layer\n K ;\"N\";m\n64;512;1\n128;32;8\n",
    };
    for (int i = 0; i < KG_COUNT(files); i++)
        assert_string_equal(listed(files[i], "format=mxfp4"),
                            "m=1 n=512 k=64 format=mxfp4; m=8 n=32 k=128 format=mxfp4; ");
}

static void words_fill_gaps_and_choose_rows_but_replace_no_cell(void **state) {
    (void)state;
    assert_string_equal(listed("n,k\n2,3\n", "m=1,4 format=fp8"),
                        "m=1 n=2 k=3 format=fp8; m=4 n=2 k=3 format=fp8; ");
    const char *file = "m,n,k,Format\n1,1,1,BF16\n2,2,2,fp8\n3,3,3,\n4,4,4,nvfp4\n";
    assert_string_equal(listed(file, "format=fp8,bf16"),
                        "m=1 n=1 k=1 format=bf16; m=2 n=2 k=2 format=fp8; "
                        "m=3 n=3 k=3 format=fp8; m=3 n=3 k=3 format=bf16; ");
    assert_fails(expand(file, "m=5"), KGEN_ERROR_INVALID, "never replace a cell");

    assert_string_equal(listed("m,alpha\n1,0.5\n2,\n3,4\n", "n=1 k=1 format=fp8 alpha=4"),
                        "m=2 n=1 k=1 format=fp8; m=3 n=1 k=1 format=fp8; ");
    assert_true(problems.items[0].scalars[0] == 4);
    assert_string_equal(listed("m,alpha,Shuffle B\n1,0.5,1\n2,,\n", "n=16 k=64 format=mxfp4"),
                        "m=1 n=16 k=64 format=mxfp4 shuffle_b=1; m=2 n=16 k=64 format=mxfp4; ");
    assert_true(problems.items[0].scalars[0] == 0.5 && problems.items[1].scalars[0] == 1);
}

static void repeats_merge_and_the_frequent_go_first(void **state) {
    (void)state;
    enum { SIZES = 12 };
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        const char *file = "m,dtype,Count\n";
        int totals[SIZES] = {0}, first_rows[SIZES] = {0}, different = 0;
        for (int row = 1; row <= 30; row++) {
            int m = 1 + kg_random_below(&seed, SIZES - 1), count = kg_random_below(&seed, 4);
            file = text_of("%s%d,%s,%s\n", file, m, row % 2 ? "bf16" : "",
                           count == 1 ? "" : text_of("%d", count));
            totals[m] += count;
            different += first_rows[m] == 0;
            first_rows[m] = first_rows[m] ? first_rows[m] : row;
        }
        assert_ok(expand(file, "n=1 k=1 format=fp8"));
        assert_int_equal(problems.count, different);
        for (int i = 1; i < problems.count; i++) {
            int64_t a = problems.items[i - 1].slots[t->dims.first];
            int64_t b = problems.items[i].slots[t->dims.first];
            assert_true(totals[a] != totals[b] ? totals[a] > totals[b]
                                               : first_rows[a] < first_rows[b]);
        }
    }
    assert_ok(expand("m,count\n1,5\n2,18446744073709551615\n2,2\n", "n=1 k=1 format=fp8"));
    assert_int_equal(problems.items[0].slots[t->dims.first], 2);
}

static void a_long_file_keeps_its_most_frequent(void **state) {
    (void)state;
    enum { ROWS = CLI_MAX_PROBLEMS + 10 };
    char *file = kg_arena_array(&test_arena, ROWS + 2, 8), *at = stpcpy(file, "m\n");
    for (int m = 1; m <= ROWS + 1; m++)
        at += sprintf(at, "%d\n", m > ROWS ? ROWS : m);
    assert_ok(expand(file, "n=1 k=1 format=fp8"));
    assert_int_equal(problems.count, CLI_MAX_PROBLEMS);
    assert_int_equal(problems.items[0].slots[t->dims.first], ROWS);
    assert_int_equal(problems.items[1].slots[t->dims.first], 1);
}

static void a_bad_row_is_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"m,n,k\n1,2,3\n\n1,x,3\n", "w.csv:4: column 2: n=x is not allowed"},
        {"m,n,k\n1,2,4.000\n", "w.csv:2: column 3: k=4.000 is not allowed"},
        {"m,n,k\n1,2,4.1E+03\n", "column 3: k=4.1E+03 is not allowed"},
        {"m,n,k\n1,2,2.5\n", "column 3: k=2.5 is not allowed"},
        {"m,n,k\n1,2,\"4,096\"\n", "column 3: k=4,096 is not allowed"},
        {"m,n,k\n1,2,3 dtype=f32\n", "column 3: k=3 dtype=f32 is not allowed"},
        {"m,n,k\n1,2\n", "w.csv:2: shapes needs a value for 'k', in a column or as k=VALUE"},
        {"m,n,k,count\n1,2,3,-1\n", "w.csv:2: column 4: count=-1 is not a whole number"},
        {"m,n,k,shuffle_b\n1,2,3,1\n", "w.csv:2: shuffle_b needs n to be a multiple of 16"},
        {"m,n,k,M\n", "w.csv:1: columns 1 and 4 are both 'm'"},
        {"m,count,Count\n", "columns 2 and 3 are both 'count'"},
        {"1,2,3\n4,5,6\n", "w.csv:1: this is no header for shapes"},
        {"m,n,k\n", "w.csv has no shape of shapes"},
        {LOG_HEADER "shapes,cpu,CPU,m=1 q=2,1\n", "w.csv:2: column 4: shapes takes no 'q'"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(expand(cases[i][0], "format=mxfp4"), KGEN_ERROR_INVALID, cases[i][1]);
}

static void an_argument_keeps_its_name_but_not_in_a_log(void **state) {
    (void)state;
    t = template_with("dims: {n: , count: , arch: {default: 1}}\n", "");
    assert_string_equal(listed("n,count\n1,2\n3,9\n", ""), "n=1 count=2; n=3 count=9; ");
    const char *log =
        text_of(LOG_HEADER "%s,cpu,,n=1 count=9,2\n%s,cpu,,n=3 count=2,9\n", t->name, t->name);
    assert_string_equal(listed(log, ""), "n=3 count=2; n=1 count=9; ");
}

static void a_log_names_its_builtins(void **state) {
    (void)state;
    const char *const *names, *builtin = kg_builtin_names[0];
    const char *log =
        text_of(LOG_HEADER "mine,cpu,,n=1,1\n%s,cpu,,,1\n%s,cpu,,,1\n", builtin, builtin);
    assert_ok(cli_workload_builtins(&test_arena, scratch_file("log", log), &names));
    assert_string_equal(names[0], builtin);
    assert_null(names[1]);
    log = text_of(LOG_HEADER "mine,cpu,,n=1,1\n%s,cp", builtin);
    assert_fails(cli_workload_builtins(&test_arena, scratch_file("log", log), &names),
                 KGEN_ERROR_INVALID, "no shape of a built-in");
    assert_fails(cli_workload_builtins(&test_arena, scratch_file("log", "m,n\n1,2\n"), &names),
                 KGEN_ERROR_INVALID, "name a template");
}

static void a_log_needs_no_template(void **state) {
    (void)state;
    require_compiler(&kg_clang_host);
    const char *log =
        scratch_file("log", LOG_HEADER "mine,cpu,,n=1,1\ntopk,cpu,,rows=1 cols=64 k=8,1\n");
    ran tuned = exits_with(0, shell("kgen tune --workload %s --arch cpu --trials 1 --json", log));
    assert_string_equal(printed(tuned, "args.cols"), "64");
    assert_contains(tuned.err, "name the folder: mine");
}

static void the_commands_take_a_workload_and_report_what_they_skip(void **state) {
    (void)state;
    require_compiler(&kg_clang_host);
    const char *log =
        scratch_file("log", LOG_HEADER "shapes,sm_90,H100,format=fp8 m=1 n=2 k=3,4\n"
                                       "shapes,sm_90,H100,format=fp8 m=5 n=2 k=3,3\n"
                                       "other,sm_90,H100,rows=1,9\n"
                                       "shapes,sm_90,H100,format=bf16 m=5 n=2 k=3,9\n"
                                       "shapes,gfx950,MI355X,format=fp8 m=5 n=2 k=3,2\n"
                                       "shapes,sm_90,H100,format=fp8 m=7 n=2 k=1");
    ran tuned = exits_with(
        0,
        shell("kgen tune " SHAPES " format=fp8 --workload %s --arch cpu --trials 1 --json", log));
    json_t *results = json_lines(tuned);
    assert_int_equal(json_array_size(results), 2);
    assert_string_equal(json_member(json_array_get(results, 0), "args.m"), "5");
    json_decref(results);
    assert_contains(tuned.err, "rows of other templates are skipped: other");
    assert_contains(tuned.err, "cut short: 1 skipped");
    assert_contains(tuned.err, "differ from the command's values: 1 skipped");

    ran timed = exits_with(0, shell("printf 'M,N,K,us,Tile\\n1,2,3,4,5\\n' | kgen bench " SHAPES
                                    " format=fp8 --workload /dev/stdin --arch cpu --json"));
    assert_string_equal(printed(timed, "chosen"), "exact");
    assert_contains(timed.err, "ignored columns: us");
    assert_contains(timed.err, "--variant fixes: Tile");
    assert_contains(exits_with(2, shell("yes '' | kgen check " SHAPES " --workload /dev/stdin "
                                        "--arch cpu"))
                        .err,
                    "more than 4194304 lines");
}

#define with_shapes(test) cmocka_unit_test_setup_teardown(test, open_shapes, close_template)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_shapes(tables_of_other_tools_are_taken_as_they_are),
        with_shapes(words_fill_gaps_and_choose_rows_but_replace_no_cell),
        with_shapes(repeats_merge_and_the_frequent_go_first),
        with_shapes(a_long_file_keeps_its_most_frequent),
        with_shapes(a_bad_row_is_named),
        cmocka_unit_test_teardown(an_argument_keeps_its_name_but_not_in_a_log, close_template),
        cmocka_unit_test(a_log_names_its_builtins),
        cmocka_unit_test(a_log_needs_no_template),
        cmocka_unit_test(the_commands_take_a_workload_and_report_what_they_skip),
    };
    return run_test_group(tests);
}
