/* kgen tune --replay */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/command.h"
#include "tests/support/manifests.h"

static ran replay(const char *text, const char *flags) {
    return shell("kgen tune --replay %s %s", scratch_file("space.csv", text), flags);
}

static void it_prints_the_best_row_and_stores_nothing(void **state) {
    (void)state;
    const char *space = "path,shift,fixed,time_ms\nleft,-1,7,\nleft,0.5,7,3\nright,-1,7,0.25\n";
    ran result = exits_with(0, replay(space, "--json"));
    const char *expected[][2] = {
        {"template", "space"},  {"arch", "replay"},        {"evidence", "measured"},
        {"verified", "none"},   {"variant.path", "right"}, {"variant.shift", "-1"},
        {"variant.fixed", "7"}, {"trials", "3"},           {"rejected", "1"}};
    for (int i = 0; i < KG_COUNT(expected); i++)
        assert_string_equal(printed(result, expected[i][0]), expected[i][1]);
    assert_true(strtod(printed(result, "time_us"), NULL) == 250);
    assert_contains(result.out, "\"args\": {}");
    assert_contains(exits_with(0, replay(space, "")).out, "path=right shift=-1 fixed=7");
    exits_with(1, shell("test -e \"$KGEN_DB\""));
}

static void a_file_reads_alike_however_it_is_saved(void **state) {
    (void)state;
    const char *clean = exits_with(0, replay("a,b,time_ms\n1,x,2\n2,x,1.5\n2,y,\n", "--json")).out;
    const char *others[] = {"\uFEFFa;b;TIME_MS\r\n\r\n1; x;2\r\n2;x;1.5\r\n2;y;\r\n",
                            "time_us,a,b\n,2,y\n1500,2.0,x\n2e3,1,X\n",
                            "My results\n,a,b,time_ms\n0,1,x,2\n1,2,x,1.5\n2,2,y\n"};
    for (int i = 0; i < KG_COUNT(others); i++)
        assert_string_equal(exits_with(0, replay(others[i], "--json")).out, clean);
}

/* 900 rows on a slope down to a=21 b=9, whose own time is given. */
static const char *slope_to(const char *last_time) {
    const char *text = "a,b,time_us\n";
    for (int a = 0; a < 30; a++)
        for (int b = 0; b < 30; b++)
            text = text_of("%s%d,%d,%s\n", text, a, b,
                           a == 21 && b == 9 ? last_time
                                             : text_of("%d", 20 + abs(a - 21) + abs(b - 9)));
    return text;
}

static void a_time_is_seen_only_by_spending_a_trial(void **state) {
    (void)state;
    const char *space = slope_to("20");
    ran found = exits_with(0, replay(space, "--seed 3 --json"));
    assert_string_equal(printed(found, "trials"), "100");
    assert_true(strtod(printed(found, "time_us"), NULL) == 20);

    /* One trial short of that row, its time makes no difference. */
    long found_at = strtol(printed(found, "found_at"), NULL, 10);
    const char *flags = text_of("--seed 3 --json --trials %ld", found_at - 1);
    ran short_of_it = exits_with(0, replay(space, flags));
    assert_true(strtod(printed(short_of_it, "time_us"), NULL) > 20);
    assert_string_equal(exits_with(0, replay(slope_to("0.001"), flags)).out, short_of_it.out);
}

static void a_word_among_numbers_is_reported(void **state) {
    (void)state;
    assert_contains(exits_with(0, replay("a,time_ms\n512,2\n\"1,024\",1\n", "")).err,
                    "'1,024' among");
}

static void a_space_of_failures_has_no_winner(void **state) {
    (void)state;
    assert_contains(exits_with(1, replay("a,time_ms\n1,\n2,\n", "")).err, "all 2 trials failed");
}

static void bad_files_are_refused_by_line(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"a,b\n1,2\n", ":1: the header has no column time_ms"},
        {"time_ms\n1\n", ":1: no column is a param"},
        {"a,time_ms,time_us\n", ":1: two columns are times"},
        {"a,A,time_ms\n", ":1: two columns are named 'A'"},
        {"a,time_ms\n", "has no rows"},
        {"a,time_ms\n1,2\n\n2,fast\n", ":4: the time 'fast'"},
        {"a,time_ms\n1,0\n", ":2: the time '0'"},
        {"a,time_ms\n1,nan\n", ":2: the time 'nan'"},
        {"a,time_ms\n1,1e308\n", ":2: the time '1e308'"},
        {"a,b,time_ms\n1,,2\n", ":2: b has no value"},
        {"a,time_ms\n1,2\n2,2\n1,3\n", ":4: line 2 has the same params"},
        {text_of("%stime_ms\n", repeated("p%d,", 33)), ":1: a space has at most 32 params"},
        {text_of("a,time_ms\n%s", repeated("%d,1\n", 256)), ":257: a has more than 255 values"}};
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_contains(exits_with(2, replay(cases[i][0], "")).err, cases[i][1]);
}

static void flags_of_live_tuning_are_refused(void **state) {
    (void)state;
    const char *flags[] = {"topk", "--arch cpu", "--db x", "--budget 1s", "--shard 1/2", "--fresh"};
    for (int i = 0; i < KG_COUNT(flags); i++)
        assert_contains(exits_with(2, replay("a,time_ms\n1,2\n", flags[i])).err, "takes no");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_prints_the_best_row_and_stores_nothing),
        cmocka_unit_test(a_file_reads_alike_however_it_is_saved),
        cmocka_unit_test(a_time_is_seen_only_by_spending_a_trial),
        cmocka_unit_test(a_word_among_numbers_is_reported),
        cmocka_unit_test(a_space_of_failures_has_no_winner),
        cmocka_unit_test(bad_files_are_refused_by_line),
        cmocka_unit_test(flags_of_live_tuning_are_refused),
    };
    return run_test_group(tests);
}
