/* The kgen command: help, exit statuses, tables and JSON. */
#include <stdlib.h>
#include <string.h>

#include "cli/output.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/test_templates.h"

#define ON_SCALE " " SCALE " --arch cpu "

static void every_command_has_help(void **state) {
    (void)state;
    const char *const commands[] = {"tune",    "run",  "bench", "check", "gen",
                                    "explain", "list", "db ls", "doctor"};
    ran overview = exits_with(0, shell("kgen --help"));
    for (int i = 0; i < KG_COUNT(commands); i++) {
        ran help = exits_with(0, shell("kgen %s --help", commands[i]));
        assert_contains(overview.out, text_of("\n  %s ", commands[i]));
        assert_contains(help.out, text_of("Usage: kgen %s ", commands[i]));
        assert_contains(help.out, "--json");
        assert_string_equal(exits_with(0, shell("kgen help %s", commands[i])).out, help.out);
    }
    assert_string_equal(exits_with(0, shell("kgen --version")).out, "kgen " KGEN_VERSION "\n");
}

static void bad_usage_exits_with_2_and_names_the_cause(void **state) {
    (void)state;
    static const struct {
        const char *arguments, *cause;
    } cases[] = {
        {"", "Usage: kgen COMMAND"},
        {"frobnicate", "'frobnicate'"},
        {"db", "'db'"},
        {"tune --frob", "no flag --frob"},
        {"tune -x", "no flag -x"},
        {"list --seed 1", "no flag --seed"},
        {"tune --trials", "--trials needs a value"},
        {"tune --trials 0", "--trials: '0'"},
        {"tune --seed -1", "--seed: '-1'"},
        {"tune --jobs 1000", "--jobs: '1000'"},
        {"tune --budget soon", "--budget: 'soon'"},
        {"tune --timeout nan", "--timeout: 'nan'"},
        {"tune --db ''", "--db: its value is empty"},
        {"tune n=4", "name a template"},
        {"bench", "name a template"},
        {"tune topk topk", "'topk' was not expected"},
        {"list topk k=1", "'k=1' was not expected"},
        {"tune no_such --arch cpu", "no_such"},
        {"tune " SCALE " --arch abacus", "abacus"},
        {"tune" ON_SCALE "m=4", "no 'm'"},
        {"tune" ON_SCALE "n=4,x", "n=x"},
        {"tune" ON_SCALE "n=", "n="},
        {"tune" ON_SCALE "n=4 n=8", "'n' is given twice"},
        {"tune" ON_SCALE "n=99999999999999999999", "n=99999999999999999999"},
        {"tune" ON_SCALE "n=4 sign=up", "one of: plus minus"},
        {"tune" ON_SCALE "n=4 factor=200", "factor=200"},
        {"tune" ON_SCALE "n=4 --variant vector=3", "vector=3"},
        {"tune" ON_SCALE "n=7 --variant vector=4", "n must be a multiple of vector"},
        {"bench" ON_SCALE "n=7 --variant vector=4", "n must be a multiple of vector"},
        {"bench" ON_SCALE "n=4 --data odd", "it has: plain unbiased"},
        {"gen" ON_SCALE, "needs a value for 'n'"},
        {"gen" ON_SCALE "n=4,8", "one value for each key"},
        {"gen" ON_SCALE "n=4 factor=1,2", "one value for each key"},
        {"run" ON_SCALE "n=4 --input in", "--output"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        ran result = exits_with(2, shell("kgen %s", cases[i].arguments));
        assert_contains(result.err, cases[i].cause);
        assert_string_equal(result.out, "");
    }
}

static void other_failures_exit_with_1(void **state) {
    (void)state;
    const char *text = scratch_file("text.db", "This is some text, and no database at all.");
    const struct {
        const char *line, *cause;
    } cases[] = {
        {text_of("kgen db ls --db %s", scratch_path("absent.db")), "absent.db"},
        {text_of("kgen tune" ON_SCALE "--db %s", text), text},
        {text_of("kgen doctor --db %s", text), "database"},
        {"KGEN_CLANG=/nonexistent kgen tune" ON_SCALE, "set KGEN_CLANG"},
        {"kgen list >/dev/full", "standard output"},
        {"kgen --help >/dev/full", "standard output"},
        {"kgen --version >/dev/full", "standard output"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_contains(exits_with(1, shell("%s", cases[i].line)).err, cases[i].cause);
}

static void assert_is_result(const json_t *result, const char *args) {
    assert_string_equal(json_member(result, "template"), "scale");
    assert_string_equal(json_member(result, "args"), args);
    assert_string_equal(json_member(result, "arch"), "cpu");
    assert_true(json_is_integer(json_object_get(json_object_get(result, "variant"), "vector")));
    assert_string_equal(json_member(result, "evidence"), "measured");
    assert_string_equal(json_member(result, "verified"), "cpu");
    assert_true(json_number_value(json_object_get(result, "time_us")) > 0);
}

static void tune_bench_and_db_ls_print_the_same_winners(void **state) {
    (void)state;
    const char *const commands[] = {"tune" ON_SCALE "n=7,8 --trials 4", "bench" ON_SCALE "n=7,8",
                                    "db ls"};
    const char *db = scratch_path("winners.db"), *variants[2];
    for (int c = 0; c < KG_COUNT(commands); c++) {
        json_t *results =
            json_lines(exits_with(0, shell("kgen %s --json --db %s", commands[c], db)));
        assert_int_equal(json_array_size(results), 2);
        for (int i = 0; i < 2; i++) {
            const json_t *result = json_array_get(results, i);
            assert_is_result(result, text_of("{\"n\":%d,\"counted\":0,\"sign\":\"plus\"}", 7 + i));
            if (c == 0)
                variants[i] = json_member(result, "variant");
            assert_string_equal(json_member(result, "variant"), variants[i]);
        }
        json_decref(results);
    }
    assert_string_equal(exits_with(0, shell("kgen db ls --json --arch cpu64 --db %s", db)).out, "");
    assert_contains(exits_with(0, shell("kgen db ls --arch CPU --db %s", db)).out, "measured");
}

static void a_change_of_source_makes_a_winner_stale(void **state) {
    (void)state;
    const char *copy = scratch_path("copy"), *db = scratch_path("stale.db");
    exits_with(0, shell("cp -r " SCALE " %s", copy));
    ran tuned = exits_with(0, shell("kgen tune %s n=7 --arch cpu --trials 1 --db %s", copy, db));
    assert_contains(tuned.out, "time_us");
    assert_contains(tuned.out, "vector=1 label=0\n");
    assert_contains(tuned.err, "s left");
    const char *list = text_of("kgen db ls %s --json --db %s", copy, db);
    assert_string_equal(printed(shell("%s", list), "stale"), "false");
    exits_with(0, shell("echo '// changed' >> %s/scale.cu", copy));
    assert_string_equal(printed(shell("%s", list), "stale"), "true");
    assert_contains(exits_with(0, shell("kgen bench %s n=7 --arch cpu --db %s", copy, db)).out,
                    "exact (stale), compiled");
}

static void check_covers_the_templates_small_shapes(void **state) {
    (void)state;
    json_t *results =
        json_lines(exits_with(0, shell("kgen check" ON_SCALE "counted=1 n=8,9 --json")));
    assert_int_equal(json_array_size(results), 2);
    assert_string_equal(json_member(json_array_get(results, 1), "passed"), "8");
    json_decref(results);
    ran table = exits_with(0, shell("kgen check" ON_SCALE "--trials 1"));
    assert_contains(table.out, "n=8");
    assert_contains(table.out, "n=9");
}

static void gen_shows_and_saves_a_variant(void **state) {
    (void)state;
    const char *folder = scratch_path("generated");
    ran shown = exits_with(0, shell("kgen gen" ON_SCALE "n=8 --variant vector=4 -o %s", folder));
    assert_contains(shown.out, "#define VECTOR 4");
    exits_with(0, shell("cd %s/scale && test -s scale.so -a -s scale.cu", folder));
    assert_string_equal(printed(shell("kgen gen " SCALE " n=8 --arch sm_90 --json"), "block"),
                        "[1,1,1]");
}

static void list_gives_the_order_of_the_c_api(void **state) {
    (void)state;
    assert_contains(exits_with(0, shell("kgen list")).out, "topk");
    assert_string_equal(printed(shell("kgen list " SCALE " --json"), "tensors"),
                        "[\"x\",\"bias\",\"y\",\"calls\"]");
    ran details = exits_with(0, shell("kgen list " SCALE));
    assert_contains(details.out, "inout, only if counted");
    assert_contains(details.out, "data: plain (timed) unbiased");
}

static void doctor_says_what_is_missing(void **state) {
    (void)state;
    assert_contains(exits_with(0, shell("CUDA_VISIBLE_DEVICES= kgen doctor")).out, "Clang");
    ran lacking =
        exits_with(1, shell("CUDA_VISIBLE_DEVICES= KGEN_CLANG=/nonexistent kgen doctor --json"));
    json_decref(json_lines(lacking));
    assert_contains(lacking.out, "/nonexistent");
}

/* The app takes a GPU if it sees one, and this database is for the CPU target. */
static void the_example_app_dispatches_with_no_compiler(void **state) {
    (void)state;
    const char *db = scratch_path("topk.db");
    const char *app = text_of("CUDA_VISIBLE_DEVICES= KGEN_CLANG=/nonexistent topk_app %s", db);
    exits_with(0, shell("kgen tune topk rows=2 cols=1000 k=50 --arch cpu --trials 1 --db %s", db));
    ran exact = exits_with(0, shell("%s 2 1000 50", app));
    assert_contains(exact.out, "cpu: exact, stored");
    assert_contains(exact.out, "all 100 chosen scores");
    assert_contains(exits_with(0, shell("%s 3 999 49", app)).out, "cpu: nearest, stored");
    assert_contains(exits_with(1, shell("%s 3 99999 49", app)).err, "no database has a binary");
}

static void the_roofline_is_the_memory_or_the_matrix_units(void **state) {
    (void)state;
    kg_template *t = template_in("gemm");
    kg_device card = {.target = *target_named("sm_90")};
    card.target.gigabytes_per_second = 2000, card.target.megahertz = 1000;
    card.target.multiprocessors = 100, card.target.matrix_flops = 1000;
    kg_settings thin = variant_of(t, "sm_90", "m=1 n=1000 k=1000 format=bf16", "");
    kg_settings square = variant_of(t, "sm_90", "m=1000 n=1000 k=1000 format=bf16", "");
    kg_settings narrow = variant_of(t, "sm_90", "m=1000 n=1000 k=1000 format=fp8", "");
    assert_float_equal(cli_roofline_share(t, &thin, &card, 2), 0.501, 1e-6);
    assert_float_equal(cli_roofline_share(t, &square, &card, 40), 0.5, 1e-6);
    assert_float_equal(cli_roofline_share(t, &narrow, &card, 40), 0.25, 1e-6);
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_help),
        cmocka_unit_test(bad_usage_exits_with_2_and_names_the_cause),
        cmocka_unit_test(other_failures_exit_with_1),
        cmocka_unit_test(tune_bench_and_db_ls_print_the_same_winners),
        cmocka_unit_test(a_change_of_source_makes_a_winner_stale),
        cmocka_unit_test(check_covers_the_templates_small_shapes),
        cmocka_unit_test(gen_shows_and_saves_a_variant),
        cmocka_unit_test(list_gives_the_order_of_the_c_api),
        cmocka_unit_test(the_roofline_is_the_memory_or_the_matrix_units),
        cmocka_unit_test(doctor_says_what_is_missing),
        cmocka_unit_test(the_example_app_dispatches_with_no_compiler),
    };
    return run_test_group(tests);
}
