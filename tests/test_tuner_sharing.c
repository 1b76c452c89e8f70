/* Several tuners, shards or devices at one task. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/background.h"
#include "tests/support/test_templates.h"
#include "tuner/turn.h"

#define SEVEN_SHAPES "kgen tune " SCALE " n=1,2,3,4,5,6,7 --arch cpu --trials 1"
#define SIZES                                                                                      \
    "SELECT group_concat(json_extract(dims, '$.n'), ' ') FROM (SELECT dims FROM winner_results "   \
    "ORDER BY dims)"

/* Its kernel traps if another process is in it too. */
static const char *jealous_template(void) {
    scratch_file("jealous/kernel.yaml",
                 "name: jealous\nsource: jealous.cu\ndims: {n: {}}\n"
                 "tensors: {y: {dtype: i32, shape: [1], role: out}}\n"
                 "params: {nap: [2000, 2100, 2200, 2300]}\n"
                 "stages: [{entry: jealous, grid: 1, block: 1, args: [y, nap]}]\n"
                 "reference:\n  stages: [{entry: jealous, grid: 1, block: 1, args: [y, n]}]\n"
                 "  compare: {y: bits}\n");
    scratch_file("jealous/jealous.cu",
                 text_of("extern \"C\" int mkdir(const char *, unsigned), rmdir(const char *),\n"
                         "    usleep(unsigned);\n"
                         "KGEN_KERNEL jealous(int *y, int microseconds) {\n"
                         "    if (mkdir(\"%1$s\", 0700) != 0)\n        __trap();\n"
                         "    usleep(microseconds);\n    *y = rmdir(\"%1$s\");\n}\n",
                         scratch_path("busy")));
    return scratch_path("jealous");
}

static void two_tuners_never_run_on_one_device_at_once(void **state) {
    (void)state;
    const char *template = jealous_template();
    pid_t ids[3];
    setenv("KGEN_LOCK_DIR", scratch_path(""), true);
    for (int i = 0; i < KG_COUNT(ids); i++)
        ids[i] = start_kgen(text_of("log%d", i),
                            text_of("%s %s n=1,2,3 --arch cpu --db %s", i ? "tune" : "bench",
                                    template, scratch_path(text_of("turns%d.db", i))));
    for (int i = 0; i < KG_COUNT(ids); i++)
        assert_int_equal(await_end(ids[i]), 0);
    unsetenv("KGEN_LOCK_DIR");
    for (int i = 1; i < KG_COUNT(ids); i++)
        assert_string_equal(
            query(scratch_path(text_of("turns%d.db", i)), "SELECT DISTINCT outcome FROM trials"),
            "ok\n");
}

static void waiting_for_a_turn_is_no_hang(void **state) {
    (void)state;
    const char *db = scratch_path("patient.db");
    kg_device cpu = {.target.vendor = KG_VENDOR_CPU};
    int turn;
    exits_with(0, shell("kgen check %s n=1 --arch cpu --db %s", jealous_template(), db));
    setenv("KGEN_LOCK_DIR", scratch_path(""), true);
    pid_t id = start_kgen("log", text_of("tune %s n=1,2,3,4,5,6 --arch cpu --timeout 2s --db %s",
                                         scratch_path("jealous"), db));
    await(*query(db, "SELECT 1 FROM trials"));
    assert_ok(kg_turn_take(&cpu, &turn));
    unsetenv("KGEN_LOCK_DIR");
    await(strstr(shell("cat %s", scratch_path("log")).out, "another kgen"));
    kg_turn_end(turn);
    assert_int_equal(await_end(id), 0);
    assert_string_equal(query(db, "SELECT DISTINCT outcome FROM trials"), "ok\n");
}

static void shards_split_the_shapes_whatever_the_database_holds(void **state) {
    (void)state;
    static const char *const parts[] = {"1 4 7\n", "2 5\n", "3 6\n"};
    const char *all = scratch_path("all.db");
    for (int i = 0; i < KG_COUNT(parts); i++) {
        const char *own = scratch_path(text_of("shard%d.db", i));
        exits_with(0, shell(SEVEN_SHAPES " --shard %d/3 --db %s", i + 1, own));
        assert_string_equal(query(own, SIZES), parts[i]);
        exits_with(0, shell(SEVEN_SHAPES " --shard %d/3 --jobs 1 --seed 5 --db %s", i + 1, all));
    }
    assert_string_equal(query(all, SIZES), "1 2 3 4 5 6 7\n");
    assert_contains(exits_with(0, shell(SEVEN_SHAPES " --shard 8/8")).err, "this shard has none");
    static const char *const wrong[] = {"0/3", "4/3", "1/0", "2", "/", "1/2/3", "-1/2"};
    for (int i = 0; i < KG_COUNT(wrong); i++)
        assert_contains(exits_with(2, shell(SEVEN_SHAPES " --shard %s", wrong[i])).err, "--shard");
}

static void devices_share_the_shapes(void **state) {
    (void)state;
    const char *db = scratch_path("devices.db");
    ran tuned = exits_with(0, shell(SEVEN_SHAPES " --devices cpu,cpu,cpu --json --db %s", db));
    json_t *results = json_lines(tuned);
    assert_int_equal(json_array_size(results), 7);
    json_decref(results);
    assert_contains(tuned.err, "3 x CPU target");
    assert_string_equal(query(db, SIZES), "1 2 3 4 5 6 7\n");

    assert_contains(exits_with(2, shell(SEVEN_SHAPES " --devices cpu,cpu64")).err, "differ");
    assert_contains(exits_with(2, shell(SEVEN_SHAPES " --devices cpu64")).err, "is not cpu");
    assert_contains(exits_with(2, shell(SEVEN_SHAPES " --devices 0,1")).err, "would be a GPU");
    assert_contains(exits_with(2, shell(SEVEN_SHAPES " --devices ,")).err, "empty");
}

static void a_failure_on_one_device_stops_the_others_and_is_the_one_told(void **state) {
    (void)state;
    const char *copy = faulty_with("flaw == none || flaw == hang");
    exits_with(0,
               shell("sed -i 's/total.i. += 10/if (n == 3) __trap(); &/' %s/reference.cu", copy));
    ran tuned =
        exits_with(1, shell("kgen tune %s n=2,3 --devices cpu,cpu --timeout 9m --budget 9m", copy));
    assert_contains(tuned.err, "kgen: faulty n=3: making the data 'ordinary' or its reference");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_tuners_never_run_on_one_device_at_once),
        cmocka_unit_test(waiting_for_a_turn_is_no_hang),
        cmocka_unit_test(shards_split_the_shapes_whatever_the_database_holds),
        cmocka_unit_test(devices_share_the_shapes),
        cmocka_unit_test(a_failure_on_one_device_stops_the_others_and_is_the_one_told),
    };
    return run_test_group(tests);
}
