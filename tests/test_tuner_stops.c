/* However a run is stopped, what it finished is kept, and the same command carries on. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "tests/support/background.h"
#include "tests/support/test_templates.h"

enum { ALL_TRIALS = 3 * 27 };

#define THREE_SHAPES "tune " SCALE " n=4,8,12 --arch cpu --jobs 2 --trials 99 --json --db "

static long count_of(const char *db, const char *rows) {
    return strtol(query(db, "SELECT count(*) FROM %s", rows), NULL, 10);
}

/* So that a test can read it before the tuner has started. */
static const char *empty_database(const char *name) {
    const char *db = scratch_path(name);
    exits_with(0, shell("kgen tune " SCALE " n=4 --arch cpu --shard 2/2 --db %s", db));
    return db;
}

/* The first variant passes, the second hangs, and the third never compiles. */
static pid_t start_stuck_run(const char *db) {
    const char *copy = faulty_with("flaw == none || flaw == hang || flaw == syntax");
    const char *pipe = scratch_path("pipe");
    mkfifo(pipe, 0600);
    exits_with(0, shell("sed -i 's|^#error.*|asm(\".include \\\\\"%s\\\\\"\");|' %s/faulty.cu",
                        pipe, copy));
    pid_t id = start_kgen(
        "log", text_of("tune %s --arch cpu --jobs 3 --timeout 9m --budget 9m --db %s", copy, db));
    await(count_of(db, "trials") == 1);
    await(list_session(id, NULL, 0) >= 5); /* the tuner, its workers and Clang */
    return id;
}

static void an_interrupt_stops_at_once_and_leaves_only_its_trials(void **state) {
    (void)state;
    static const int signals[] = {SIGINT, SIGTERM, SIGPIPE};
    for (int i = 0; i < KG_COUNT(signals); i++) {
        const char *db = empty_database(text_of("signal%d.db", i));
        const char *temporary = scratch_path(text_of("tmp%d", i));
        mkdir(temporary, 0700);
        setenv("TMPDIR", temporary, true);
        pid_t id = start_stuck_run(db);
        unsetenv("TMPDIR");

        double start = kg_now();
        kill(id, signals[i]);
        int ending = await_end(id);
        assert_true(kg_now() - start < 2);
        assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == signals[i]);
        assert_int_equal(list_session(id, NULL, 0), 0);
        assert_int_equal(rmdir(temporary), 0);
        assert_contains(shell("cat %s", scratch_path("log")).out, "the same command carries on");
        assert_string_equal(query(db, "SELECT outcome FROM trials"), "ok\n");
    }
}

static void workers_and_compilers_do_not_outlive_a_killed_tuner(void **state) {
    (void)state;
    setenv("TMPDIR", scratch_path(""), true);
    pid_t id = start_stuck_run(empty_database("orphans.db"));
    unsetenv("TMPDIR");
    kill(id, SIGKILL);
    await_end(id);
    await(list_session(id, NULL, 0) == 0);
}

/* Only a final adds a second trial of a variant, and it takes more samples than any first. */
static void assert_finished_once(const char *db) {
    assert_string_equal(query(db, "PRAGMA integrity_check"), "ok\n");
    assert_int_equal(count_of(db, "winners"), 3);
    assert_int_equal(count_of(db, "trials WHERE outcome != 'ok'"), 0);
    assert_int_equal(count_of(db, "trials WHERE samples <= 3"), ALL_TRIALS);
    assert_int_equal(count_of(db, "(SELECT DISTINCT problem_id, variant_id FROM trials)"),
                     ALL_TRIALS);
}

static void after_a_kill_at_any_moment_the_same_command_resumes(void **state) {
    (void)state;
    const char *db = empty_database("killed.db"), *command = text_of(THREE_SHAPES "%s", db);
    uint64_t random = 4;
    setenv("TMPDIR", scratch_path(""), true);
    for (long kept = 0, round = 0; kept < ALL_TRIALS; round++) {
        pid_t id = start_kgen("log", command);
        long goal = kept + (round % 3 ? 1 + kg_random_below(&random, 20) : 0);
        await(count_of(db, "trials") >= goal || list_session(id, NULL, 0) == 0);
        nap(kg_random_below(&random, goal == kept ? 100 : 8));
        kill(id, SIGKILL);
        await_end(id);
        assert_string_equal(query(db, "PRAGMA integrity_check"), "ok\n");
        assert_true(count_of(db, "trials") >= kept);
        kept = count_of(db, "trials");
    }
    unsetenv("TMPDIR");
    exits_with(0, shell("kgen %s", command));
    assert_finished_once(db);
}

/* A limit on the size of files stands in for the disk's. */
static void after_a_full_disk_the_same_command_resumes(void **state) {
    (void)state;
    const char *db = empty_database("full.db");
    int refusals = 0;
    ran limited = {.status = 1};
    for (int kibibytes = 8; limited.status != 0; kibibytes += 8 + kibibytes / 4) {
        limited = shell("trap '' XFSZ; ulimit -f %d; kgen " THREE_SHAPES "%s", 2 * kibibytes, db);
        assert_in_range(limited.status, 0, 1);
        refusals += limited.status;
        assert_string_equal(query(db, "PRAGMA integrity_check"), "ok\n");
    }
    assert_true(refusals > 3);
    assert_finished_once(db);
}

static void a_worker_that_is_killed_from_outside_costs_no_variant(void **state) {
    (void)state;
    const char *db = empty_database("workers.db");
    pid_t id = start_kgen("log", text_of(THREE_SHAPES "%s", db)), ids[16];
    for (int round = 0; round < 3; round++) {
        await(round == 0 ? list_session(id, NULL, 0) > 3 : count_of(db, "trials") > 20L * round);
        int count = list_session(id, ids, KG_COUNT(ids));
        for (int i = 0; i < count && i < KG_COUNT(ids); i++)
            if (ids[i] != id)
                kill(ids[i], round % 2 ? SIGTERM : SIGKILL);
    }
    assert_int_equal(await_end(id), 0);
    assert_finished_once(db);
}

static void shapes_with_no_winner_go_first(void **state) {
    (void)state;
    const char *tune = text_of("kgen tune " SCALE " --arch cpu --trials 2 --json --db %s",
                               scratch_path("order.db"));
    exits_with(0, shell("%s n=4", tune));
    json_t *results = json_lines(exits_with(0, shell("%s n=4,8", tune)));
    assert_string_equal(json_member(json_array_get(results, 0), "args.n"), "8");
    assert_string_equal(json_member(json_array_get(results, 1), "reused"), "2");
    json_decref(results);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupt_stops_at_once_and_leaves_only_its_trials),
        cmocka_unit_test(workers_and_compilers_do_not_outlive_a_killed_tuner),
        cmocka_unit_test(after_a_kill_at_any_moment_the_same_command_resumes),
        cmocka_unit_test(after_a_full_disk_the_same_command_resumes),
        cmocka_unit_test(a_worker_that_is_killed_from_outside_costs_no_variant),
        cmocka_unit_test(shapes_with_no_winner_go_first),
    };
    return run_test_group(tests);
}
