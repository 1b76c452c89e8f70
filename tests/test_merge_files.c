/* `kgen db merge` with bad files, many files, a full disk and kill -9. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "db/connection.h"
#include "tests/support/command.h"
#include "tests/support/merging.h"

static ran merge_command(const char *words) {
    return shell("cd %s && kgen db merge %s", scratch_path(""), words);
}

static void expect_bytes(const char *name, kg_bytes before) {
    kg_bytes after = bytes_in(name);
    assert_int_equal(after.size, before.size);
    assert_memory_equal(after.data, before.data, before.size);
}

static void add_megabytes(const char *name, int count) {
    kg_db *db = open_db(name, KG_DB_WRITE);
    kg_bytes code = {kg_arena_array(&test_arena, 1, 1 << 20), 1 << 20};
    for (int i = 0; i < count; i++)
        assert_ok(kg_db_add_binary(db, &(kg_unit){.entry = "run", .hash = {{(char)('a' + i)}}},
                                   "sm_90", "v1", code));
    kg_db_close(db);
}

static void output_keeps_its_own_and_inputs_are_untouched(void **state) {
    (void)state;
    add_record("it's lr=3.db", record_of(1, 1, 1));
    add_record("own.db", record_of(2, 2, 1));
    kg_bytes before = bytes_in("it's lr=3.db");
    ran result = exits_with(0, merge_command("\"it's lr=3.db\" ./own.db -o own.db --json"));
    assert_string_equal(printed(result, "trials"), "2");
    assert_string_equal(winners_in("own.db"), "n=1 dtype=f32: tile=1; n=2 dtype=f32: tile=2; ");
    expect_bytes("it's lr=3.db", before);
    assert_contains(exits_with(2, merge_command("own.db")).err, "-o FILE");
    assert_contains(exits_with(2, merge_command("-o own.db")).err, "INPUT");
}

static void bad_input_is_named_and_changes_nothing(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"missing.db", NULL, "No such file"},
        {"notes.txt", NULL, "not a database"},
        {"empty.db", NULL, "is empty"},
        {"cut.db", NULL, "cut short"},
        {"foreign.db", "PRAGMA application_id = 1", "another program's"},
        {"newer.db", "PRAGMA user_version = 2", "has format 2"},
        {"orphan.db", "DELETE FROM variants", "damaged"},
        {"garbled.db", "UPDATE problems SET dims = '{\"n'", "damaged"},
        {"timeless.db", "PRAGMA ignore_check_constraints = 1; UPDATE trials SET time_us = NULL",
         "damaged"}};
    add_record("good.db", record_of(1, 1, 1));
    add_record("kept.db", record_of(2, 1, 1));
    scratch_file("notes.txt", "Some notes.\n");
    scratch_file("empty.db", "");
    assert_ok(
        kg_file_write(scratch_path(""), "cut.db", (kg_bytes){bytes_in("good.db").data, 8192}));
    kg_bytes before = bytes_in("kept.db");
    for (int i = 0; i < KG_COUNT(cases); i++) {
        if (cases[i][1]) {
            copy_file("good.db", cases[i][0]);
            run_sql(cases[i][0], cases[i][1]);
        }
        ran result = exits_with(2, merge_command(text_of("good.db %s -o kept.db", cases[i][0])));
        assert_contains(result.err, cases[i][0]);
        assert_contains(result.err, cases[i][2]);
        expect_bytes("kept.db", before);
        exits_with(2, merge_command(text_of("good.db %s -o new.db", cases[i][0])));
        assert_int_not_equal(access(scratch_path("new.db"), F_OK), 0);
    }
    before = bytes_in("notes.txt");
    assert_contains(exits_with(1, merge_command("good.db -o notes.txt")).err, "not a database");
    expect_bytes("notes.txt", before);
}

static void input_with_any_page_wiped_is_refused(void **state) {
    (void)state;
    enum { PAGE = 4096 };
    add_record("whole.db", record_of(1, 1, 1));
    for (size_t at = 0; at < bytes_in("whole.db").size; at += PAGE) {
        kg_bytes wiped = bytes_in("whole.db");
        memset((char *)wiped.data + at, 0, PAGE);
        assert_ok(kg_file_write(scratch_path(""), "wiped.db", wiped));
        assert_fails(merge_files("wiped.db", "new.db"), KGEN_ERROR_INVALID, "wiped.db");
    }
}

static void hundreds_of_inputs_need_few_open_files(void **state) {
    (void)state;
    add_record("seed.db", record_of(0, 1, 1));
    for (int i = 0; i < 300; i++) {
        const char *name = text_of("many/%d.db", i);
        copy_file("seed.db", name);
        run_sql(name, text_of("PRAGMA synchronous = OFF; UPDATE trials SET uid = uid || %d;"
                              "UPDATE problems SET dims = json_object('n', %d)",
                              i, i % 100));
    }
    ran result =
        exits_with(0, shell("cd %s && ulimit -n 32 && kgen db merge many/* -o many.db --json",
                            scratch_path("")));
    assert_string_equal(printed(result, "trials"), "300");
    assert_string_equal(printed(result, "winners"), "100");
}

static void input_of_a_killed_tuner_gives_what_it_had_finished(void **state) {
    (void)state;
    add_record("killed.db", record_of(1, 1, 1));
    const char *finished = contents_in("killed.db");
    if (fork() == 0)
        _exit((int)kg_db_execute(open_db("killed.db", KG_DB_WRITE),
                                 "PRAGMA cache_size = 1; BEGIN; DELETE FROM winners;"
                                 "INSERT INTO variants (params) VALUES (zeroblob(200000))"));
    assert_true(wait(NULL) > 0 && bytes_in("killed.db-journal").size > 0);
    exits_with(0, merge_command("killed.db -o rescued.db"));
    assert_string_equal(contents_in("rescued.db"), finished);
}

/* A limit on the size of files stands in for a full disk. */
static void full_disk_leaves_the_output_as_it_was(void **state) {
    (void)state;
    add_megabytes("large.db", 4);
    add_record("small.db", record_of(1, 1, 1));
    kg_bytes before = bytes_in("small.db");
    for (int blocks = 256; blocks < 4096; blocks *= 2) {
        exits_with(1, shell("cd %s; trap '' XFSZ; ulimit -f %d; kgen db merge large.db -o small.db",
                            scratch_path(""), blocks));
        expect_bytes("small.db", before);
        assert_int_not_equal(access(scratch_path("small.db-journal"), F_OK), 0);
    }
}

static void killed_merge_has_done_all_or_nothing(void **state) {
    (void)state;
    enum { KILLS = 16 };
    add_megabytes("heavy.db", 6);
    add_record("heavy.db", record_of(1, 2, 1));
    add_record("start.db", record_of(1, 1, 2));
    copy_file("start.db", "end.db");
    double began = kg_now();
    assert_ok(merge_files("heavy.db", "end.db"));
    double microseconds = (kg_now() - began) * 1e6;
    const char *start = contents_in("start.db"), *end = contents_in("end.db");
    for (int i = 0; i < KILLS; i++) {
        const char *name = text_of("victim%d.db", i);
        copy_file("start.db", name);
        pid_t merger = fork();
        if (merger == 0)
            _exit((int)merge_files("heavy.db", name));
        usleep((useconds_t)(microseconds * i / KILLS));
        kill(merger, SIGKILL);
        waitpid(merger, NULL, 0);
        const char *left = contents_in(name);
        assert_true(strcmp(left, start) == 0 || strcmp(left, end) == 0);
        assert_ok(merge_files("heavy.db", name));
        assert_string_equal(contents_in(name), end);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_keeps_its_own_and_inputs_are_untouched),
        cmocka_unit_test(bad_input_is_named_and_changes_nothing),
        cmocka_unit_test(input_with_any_page_wiped_is_refused),
        cmocka_unit_test(hundreds_of_inputs_need_few_open_files),
        cmocka_unit_test(input_of_a_killed_tuner_gives_what_it_had_finished),
        cmocka_unit_test(full_disk_leaves_the_output_as_it_was),
        cmocka_unit_test(killed_merge_has_done_all_or_nothing),
    };
    return run_test_group(tests);
}
