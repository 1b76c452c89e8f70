/* The runtime's log of shapes, read back as `kgen tune --workload` reads it. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/workload.h"
#include "runtime/plan_cache.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/planting.h"
#include "tests/support/test_templates.h"

enum { MAX_N = 2 * KG_CACHE_SETS * KG_CACHE_WAYS, PROCESSES = 4, THREADS = 3, ROUNDS = 100 };

static kgen_store *store;
static kgen_kernel *kernel;
static const char *log_path;
static uint64_t counts[MAX_N + 1];

static int open_store(void **state) {
    (void)state;
    log_path = scratch_path("shapes.csv");
    remove(log_path);
    remove(scratch_path("kgen.db"));
    setenv("KGEN_SHAPE_LOG", log_path, 1);
    assert_ok(kgen_store_open(&store));
    return 0;
}

static int close_store(void **state) {
    (void)state;
    kgen_store_close(store);
    return 0;
}

static void open_kernel(void) {
    require_compiler(&kg_clang_host);
    assert_ok(kgen_kernel_open(store, SCALE, "sign=minus", "cpu", &kernel));
}

/* A child of fork or a thread may call it, so it asserts nothing. */
static bool ask(int64_t n, int times) {
    bool is_served = true;
    for (int i = 0; i < times; i++) {
        kgen_plan *plan;
        is_served &= kgen_plan_open(kernel, &n, 1, &plan) == KGEN_OK;
        kgen_plan_close(plan);
    }
    return is_served;
}

static kgen_status add_count(const kg_settings *row, uint64_t count, void *context) {
    const kg_template *t = context;
    assert_string_equal(settings_text(t, row, t->options), "sign=minus");
    counts[row->slots[t->dims.first]] += count;
    return KGEN_OK;
}

/* Fills `counts`, and gives the text. */
static const char *read_log(void) {
    kg_template *t = template_in(SCALE);
    kg_bytes text;
    memset(counts, 0, sizeof counts);
    assert_ok(cli_workload_read(log_path, t, add_count, t));
    assert_ok(kg_file_read(&test_arena, log_path, SIZE_MAX, &text));
    kg_template_free(t);
    return text.data;
}

static int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void only_an_exact_measured_winner_keeps_a_shape_out(void **state) {
    (void)state;
    const char *db = scratch_path("kgen.db");
    assert_ok(plant(db, (planted){SCALE, "cpu", "n=2 sign=minus", .params = "vector=2"}));
    assert_ok(
        plant(db, (planted){SCALE, "cpu", "n=4 sign=minus", "vector=2", .is_estimate = true}));
    assert_ok(
        plant(db, (planted){SCALE, "cpu", "n=6 sign=minus", "vector=2", .is_other_model = true}));
    assert_ok(plant(db, (planted){SCALE, "cpu", "n=9 sign=minus", "vector=1", .is_wrong = true}));
    assert_ok(kgen_store_add(store, db, KGEN_DATABASE_LOCAL));
    open_kernel();
    for (int n = 2; n <= 8; n += 2)
        assert_true(ask(n, 100 * n));
    assert_false(ask(9, 3)); /* its default is wrong */
    assert_false(ask(0, 1)); /* no shape at all */
    int64_t with_its_default[] = {8, 0};
    kgen_plan *plan;
    assert_ok(kgen_plan_open(kernel, with_its_default, 2, &plan));
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    const char *text = read_log();
    assert_memory_equal(counts, ((uint64_t[]){0, 0, 0, 0, 400, 0, 600, 0, 801, 3}), 80);
    assert_int_equal(occurrences(text, "n=8 "), 11); /* 1, 2, 4, ... 512, and the rest */
}

static void counts_outlast_evicted_plans(void **state) {
    (void)state;
    open_kernel();
    for (int pass = 0; pass < 3; pass++)
        for (int n = 1; n <= MAX_N; n++)
            assert_true(ask(n, 1 + (pass == 0 ? n % 4 : 0)));
    kgen_kernel_close(kernel);
    read_log();
    for (int n = 1; n <= MAX_N; n++)
        assert_int_equal(counts[n], 3 + n % 4);
}

static void *ask_for_many(void *unused) {
    for (int round = 0; round < ROUNDS; round++)
        for (int n = 2; n <= 64; n += 2)
            ask(n, n);
    return unused;
}

static void ask_in_threads(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, ask_for_many, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    kgen_kernel_close(kernel);
}

/* Runs the work in `count` processes at once, and gives the last one's status. */
static int in_processes(int count, void work(void)) {
    int status = 0;
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            work();
            _exit(0);
        }
    }
    for (int i = 0; i < count; i++)
        assert_true(wait(&status) > 0);
    return status;
}

static void threads_and_processes_share_a_log(void **state) {
    (void)state;
    open_kernel();
    assert_int_equal(in_processes(PROCESSES, ask_in_threads), 0);
    kgen_kernel_close(kernel);
    const char *text = read_log();
    assert_ptr_equal(strstr(text, KG_SHAPE_LOG_HEADER), text);
    assert_int_equal(occurrences(text, "template"), 1);
    for (int n = 2; n <= 64; n += 2)
        assert_int_equal(counts[n], PROCESSES * THREADS * ROUNDS * n);
}

static void ask_and_be_killed(void) {
    ask(2, 1);
    ask(4, 1000);
    raise(SIGKILL);
}

static void a_killed_program_leaves_over_half_of_each_count(void **state) {
    (void)state;
    scratch_file("shapes.csv", KG_SHAPE_LOG_HEADER "scale,cpu,CPU,sign=minus n=6");
    open_kernel();
    assert_true(WIFSIGNALED(in_processes(1, ask_and_be_killed)));
    kgen_kernel_close(kernel);
    read_log();
    assert_memory_equal(counts, ((uint64_t[]){0, 0, 1, 0, 512, 0, 0}), 56);
}

static void ask_with_no_room(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, 1});
    _exit(!ask(2, 100));
}

static void a_log_that_cannot_be_written_fails_nothing(void **state) {
    (void)state;
    open_kernel();
    assert_true(ask(2, 1));
    assert_int_equal(in_processes(1, ask_with_no_room), 0);
    kgen_kernel_close(kernel);

    assert_int_equal(mkfifo(scratch_path("pipe"), 0600), 0);
    const char *paths[] = {scratch_path("absent/log"), scratch_path(""), scratch_path("pipe")};
    for (int i = 0; i < KG_COUNT(paths); i++) {
        setenv("KGEN_SHAPE_LOG", paths[i], 1);
        open_kernel();
        assert_true(ask(2, 3));
        kgen_kernel_close(kernel);
    }
}

static void tuning_the_log_empties_the_next(void **state) {
    (void)state;
    assert_ok(kgen_store_add(store, NULL, KGEN_DATABASE_LOCAL));
    open_kernel();
    assert_true(ask(2, 3));
    kgen_kernel_close(kernel);
    const char *before = read_log();
    exits_with(0, shell("kgen tune " SCALE " --workload %s --arch cpu --trials 1", log_path));
    open_kernel();
    assert_true(ask(2, 3));
    kgen_kernel_close(kernel);
    assert_string_equal(read_log(), before);
}

#define with_store(test) cmocka_unit_test_setup_teardown(test, open_store, close_store)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_store(only_an_exact_measured_winner_keeps_a_shape_out),
        with_store(counts_outlast_evicted_plans),
        with_store(threads_and_processes_share_a_log),
        with_store(a_killed_program_leaves_over_half_of_each_count),
        with_store(a_log_that_cannot_be_written_fails_nothing),
        with_store(tuning_the_log_empties_the_next),
    };
    return run_test_group(tests);
}
