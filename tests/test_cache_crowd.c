/* Many processes on one empty cache, while some of them are killed. */
#include <signal.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/support/app.h"
#include "tests/support/command.h"
#include "tests/support/test_templates.h"

enum { PROCESSES = 32, ROUNDS = 4 };

static int writes_left;

static ssize_t write_or_die(int file, const void *data, size_t size, off_t at) {
    if (--writes_left > 0)
        return pwrite(file, data, size, at);
    return pwrite(file, data, size / 2, at) + raise(SIGKILL);
}

static void die_halfway_through_write(int number) {
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    writes_left = number;
    files->xSetSystemCall(files, "pwrite", (sqlite3_syscall_ptr)write_or_die);
    files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)write_or_die);
}

/* With a `fatal_write` of 0 it lives. */
static pid_t start_on(const char *database, int fatal_write) {
    pid_t process = fork();
    assert_true(process >= 0);
    setpgid(process, 0); /* so that its compiler can be killed with it */
    if (process > 0)
        return process;
    if (fatal_write)
        die_halfway_through_write(fatal_write);
    _exit(run_app(&(app){database, SCALE, NULL, "cpu", 2}));
}

static void expect_whole(const char *database) {
    assert_string_equal(query(database, "PRAGMA integrity_check"), "ok\n");
    assert_string_equal(query(database, "SELECT count(*) FROM binaries"), "1\n");
    assert_int_equal(ending_of(start_on(database, 0)), APP_USED_STORED);
    assert_string_equal(shell("ls %s?*", database).out, "");
}

/* A third live. The rest die at one of their writes, or at a random time. */
static int crowd_in(const char *database, uint64_t seed, int longest_nap_us) {
    pid_t processes[PROCESSES];
    int killed = 0;
    for (int i = 0; i < PROCESSES; i++)
        processes[i] = start_on(database, i % 3 == 0 ? 1 + kg_random_below(&seed, 40) : 0);
    for (int i = 2; i < PROCESSES; i += 3) {
        usleep((useconds_t)kg_random_below(&seed, longest_nap_us));
        kill(-processes[i], SIGKILL);
    }
    for (int i = 0; i < PROCESSES; i++) {
        int ending = ending_of(processes[i]);
        if (ending == -SIGKILL && i % 3 != 1)
            killed++;
        else
            assert_in_range(ending, APP_USED_STORED, APP_COMPILED);
    }
    assert_string_equal(query(database, "PRAGMA integrity_check"), "ok\n");
    assert_int_equal(ending_of(start_on(database, 0)), APP_USED_STORED);
    return killed;
}

/* A crowd can end before any kill lands, so the kills come sooner until one does. */
static void crowd_until_one_dies(const char *name, uint64_t seed, int longest_nap_us) {
    int killed = 0;
    for (int nap = longest_nap_us; killed == 0 && nap > 0; nap /= 4)
        killed = crowd_in(scratch_path(text_of("%s-%d.db", name, nap)), seed, nap);
    assert_true(killed > 0);
}

static void survivors_of_a_crowd_get_a_whole_binary(void **state) {
    (void)state;
    setenv("TMPDIR", scratch_path(""), 1);
    crowd_until_one_dies("crowd", 1, 200000);
}

/* Stands in for Clang with a binary that it made earlier. That is quick, and so the
 * processes meet at the database. */
static int replay_compiler(void **state) {
    (void)state;
    const char *binary = scratch_path("binary");
    exits_with(0, shell("kgen gen " SCALE " n=8 --arch cpu -o %s", binary));
    const char *script = scratch_file(
        "replay", text_of("#!/bin/sh\ncase $1 in -*version) echo 1; exit; esac\n"
                          "for output; do :; done\nexec cp %s/scale/scale.so \"$output\"\n",
                          binary));
    exits_with(0, shell("chmod +x %s", script));
    return setenv("KGEN_CLANG", script, 1);
}

static void survivors_of_a_quick_crowd_do_too(void **state) {
    (void)state;
    for (int round = 0; round < ROUNDS; round++)
        crowd_until_one_dies(text_of("quick%d", round), (uint64_t)round, 20000);
}

static void kill_at_every_write_leaves_a_cache_that_works(void **state) {
    (void)state;
    int before_schema = 0, after_schema = 0;
    for (int write = 1;; write++) {
        const char *database = scratch_path(text_of("write%d.db", write));
        const char *copy = scratch_path(text_of("copy%d", write));
        int ending = ending_of(start_on(database, write));
        if (ending == APP_COMPILED)
            break;
        assert_int_equal(ending, -SIGKILL);
        exits_with(0,
                   shell("cp %s %s && cp %s-journal %s-journal", database, copy, database, copy));
        bool has_schema = strcmp(query(copy, "PRAGMA user_version"), "0\n") != 0;
        before_schema += !has_schema;
        after_schema += has_schema;
        assert_int_equal(ending_of(start_on(database, 0)), APP_COMPILED);
        expect_whole(database);
    }
    assert_true(before_schema > 0 && after_schema > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(survivors_of_a_crowd_get_a_whole_binary),
        cmocka_unit_test_setup(survivors_of_a_quick_crowd_do_too, replay_compiler),
        cmocka_unit_test(kill_at_every_write_leaves_a_cache_that_works),
    };
    return run_test_group(tests);
}
