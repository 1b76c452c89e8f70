/* Which variant a plan gets, and where its binary comes from. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/planting.h"
#include "tests/support/test_templates.h"

static const char *new_database(void) {
    static int count;
    const char *path = scratch_path(text_of("%d.db", count++));
    kg_db *db;
    assert_ok(kg_db_open(path, KG_DB_WRITE, &db));
    kg_db_close(db);
    return path;
}

static void add(const char *database, planted what) {
    what.template_name = SCALE;
    what.device = what.device ? what.device : "cpu";
    assert_ok(plant(database, what));
}

/* Databases that are NULL are left out. */
typedef struct {
    const char *shipped[2], *local;
} layers;

static kgen_status describe(layers in, int64_t n, const char **description) {
    kgen_store *store;
    kgen_kernel *kernel;
    kgen_plan *plan;
    assert_ok(kgen_store_open(&store));
    for (int i = 0; i < KG_COUNT(in.shipped) && in.shipped[i]; i++)
        assert_ok(kgen_store_add(store, in.shipped[i], KGEN_DATABASE_SHIPPED));
    if (in.local)
        assert_ok(kgen_store_add(store, in.local, KGEN_DATABASE_LOCAL));
    assert_ok(kgen_kernel_open(store, SCALE, NULL, "cpu", &kernel));
    kgen_status status = kgen_plan_open(kernel, &n, 1, &plan);
    *description = text_of("%s", kgen_plan_describe(plan));
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    kgen_store_close(store);
    return status;
}

static const char *choice_for(layers in, int64_t n) {
    const char *description;
    assert_ok(describe(in, n, &description));
    return description;
}

/* With a local database that holds only binaries, so that each is compiled once. */
static const char *shipped_choice(const char *database, int64_t n) {
    return choice_for((layers){{database}, scratch_path("binaries.db")}, n);
}

static void winners_are_ranked(void **state) {
    (void)state;
    static const struct {
        planted records[3];
        int64_t n;
        const char *how, *variant;
    } cases[] = {
#define AT(shape, variant) .arguments = (shape), .params = (variant)
        {{{0}}, 64, "default,", "vector=2 label=0"},
        {{{AT("n=64", "label=1")}, {AT("n=66", "label=2")}}, 64, "exact,", "label=1"},
        /* By ratio, not by difference. */
        {{{AT("n=10", "label=1")}, {AT("n=200", "label=2")}}, 64, "nearest,", "label=2"},
        /* The nearest is not legal for this shape. */
        {{{AT("n=64", "vector=4")}, {AT("n=900", "label=2")}}, 66, "nearest,", "label=2"},
        {{{AT("n=64", "vector=4")}}, 66, "default,", "vector=2"},
        /* A variant that is not preferred serves only its own shape. */
        {{{AT("n=64", "label=9")}}, 64, "exact,", "label=9"},
        {{{AT("n=64", "label=9")}}, 66, "default,", "label=0"},
        {{{AT("n=64 sign=minus", "label=1")}}, 64, "default,", "label=0"},
        {{{AT("n=64", "label=1"), .device = "cpu64"}}, 64, "default,", "label=0"},
        {{{AT("n=64", "label=1"), .is_stale = true}}, 64, "exact (stale),", "label=1"},
        {{{AT("n=64", "label=1"), .is_other_model = true}}, 64, "nearest,", "label=1"},
        {{{AT("n=64", "label=1"), .is_other_model = true}, {AT("n=64", "label=2")}},
         64,
         "exact,",
         "label=2"},
        {{{AT("n=64", "label=1"), .is_estimate = true},
          {AT("n=64", "label=2"), .is_other_model = true}},
         64,
         "nearest,",
         "label=2"},
        /* Wrong on any shape is wrong. */
        {{{AT("n=64", "vector=1")},
          {AT("n=900", "label=2")},
          {AT("n=8", "vector=1"), .is_wrong = true}},
         66,
         "nearest,",
         "label=2"},
        /* So is the same code under other params. */
        {{{AT("n=64", "vector=1 label=1")}, {AT("n=8", "vector=1 label=2"), .is_wrong = true}},
         64,
         "default,",
         "label=0"},
        /* Unless the source has changed since. */
        {{{AT("n=64", "label=1")}, {AT("n=8", "label=1"), .is_wrong = true, .is_stale = true}},
         66,
         "nearest,",
         "label=1"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        const char *database = new_database();
        for (int r = 0; r < KG_COUNT(cases[i].records) && cases[i].records[r].arguments; r++)
            add(database, cases[i].records[r]);
        const char *chosen = text_of("case %d: %s", i, shipped_choice(database, cases[i].n));
        assert_contains(chosen, cases[i].how);
        assert_contains(chosen, cases[i].variant);
    }
}

static void the_nearest_legal_winner_is_found_for_any_shape(void **state) {
    (void)state;
    enum { WINNERS = 8 };
    uint64_t seed = 1;
    int sizes[WINNERS], vectors[WINNERS];
    const char *database = new_database();
    for (int i = 0; i < WINNERS; i++) {
        sizes[i] = 4 * ((2 << i) + kg_random_below(&seed, 2 << i));
        vectors[i] = 1 << i % 3;
        add(database,
            (planted){AT(text_of("n=%d", sizes[i]), text_of("vector=%d label=%d", vectors[i], i))});
    }
    for (int round = 0; round < 60; round++) {
        int n = 1 + kg_random_below(&seed, 4 << round % 10), nearest = 0;
        for (int i = 0; i < WINNERS; i++)
            if (n % vectors[i] == 0 &&
                fabs(log((sizes[i] + 1.0) / (n + 1))) < fabs(log((sizes[nearest] + 1.0) / (n + 1))))
                nearest = i;
        assert_contains(shipped_choice(database, n), text_of("label=%d", nearest));
    }
}

static void the_local_database_is_asked_first_then_the_others_in_order(void **state) {
    (void)state;
    const char *databases[3];
    for (int i = 0; i < 3; i++)
        add(databases[i] = new_database(), (planted){AT("n=7", text_of("label=%d", i))});
    assert_contains(choice_for((layers){{databases[0], databases[1]}, databases[2]}, 7), "label=2");
    assert_contains(choice_for((layers){{databases[2], databases[1]}, NULL}, 7), "label=2");
}

static void a_shipped_winner_that_proved_wrong_here_is_passed_over(void **state) {
    (void)state;
    layers in = {{new_database()}, new_database()};
    add(in.shipped[0], (planted){AT("n=8", "vector=1")});
    add(in.local, (planted){AT("n=8", "vector=1"), .is_wrong = true});
    assert_contains(choice_for(in, 8), "default");

    const char *description;
    add(in.local, (planted){AT("n=10", "label=0"), .is_wrong = true});
    assert_fails(describe(in, 8, &description), KGEN_ERROR_WRONG, "gave wrong results");
}

static void a_stale_winner_that_no_longer_fits_the_manifest_is_passed_over(void **state) {
    (void)state;
    const char *database = new_database();
    add(database, (planted){AT("n=64", "label=1"), .is_stale = true});
    const char *const gone[] = {"{\"vector\":3}", "{\"vector\":2,\"removed\":1}"};
    for (int i = 0; i < KG_COUNT(gone); i++) {
        query(database, "UPDATE variants SET params = '%s'", gone[i]);
        assert_contains(shipped_choice(database, 64), "default");
    }
}

static void a_binary_is_compiled_once_and_again_if_damaged(void **state) {
    (void)state;
    layers local = {.local = new_database()}, shipped = {{local.local}, NULL};
    assert_contains(choice_for(shipped, 7), "compiled");
    assert_string_equal(query(local.local, "SELECT count(*) FROM binaries"), "0\n");
    assert_contains(choice_for(local, 7), "compiled");
    assert_contains(choice_for(local, 9), "stored");
    assert_contains(choice_for(shipped, 7), "stored");
    query(local.local, "UPDATE binaries SET code = substr(code, 1, 100)");
    assert_contains(choice_for(local, 7), "compiled");
    assert_contains(choice_for(local, 7), "stored");
}

static void a_store_needs_no_database_and_then_writes_none(void **state) {
    (void)state;
    assert_contains(choice_for((layers){0}, 7), "default, compiled");
    assert_int_not_equal(access(scratch_path("kgen.db"), F_OK), 0);
}

static void bad_databases_are_refused(void **state) {
    (void)state;
    kgen_store *store;
    const char *absent = scratch_path("absent.db");
    const char *text = scratch_file("text.db", "This is some text, and no database at all.");
    assert_ok(kgen_store_open(&store));
    assert_fails(kgen_store_add(store, absent, KGEN_DATABASE_SHIPPED), KGEN_ERROR_DATABASE, absent);
    assert_int_not_equal(access(absent, F_OK), 0);
    assert_fails(kgen_store_add(store, text, KGEN_DATABASE_LOCAL), KGEN_ERROR_DATABASE, text);
    assert_ok(kgen_store_add(store, new_database(), KGEN_DATABASE_LOCAL));
    assert_fails(kgen_store_add(store, absent, KGEN_DATABASE_LOCAL), KGEN_ERROR_INVALID, "already");
    kgen_status status = KGEN_OK;
    const char *shipped = new_database();
    for (int i = 0; i < 100 && status == KGEN_OK; i++)
        status = kgen_store_add(store, shipped, KGEN_DATABASE_SHIPPED);
    assert_fails(status, KGEN_ERROR_INVALID, "at most");
    kgen_store_close(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(winners_are_ranked),
        cmocka_unit_test(the_nearest_legal_winner_is_found_for_any_shape),
        cmocka_unit_test(the_local_database_is_asked_first_then_the_others_in_order),
        cmocka_unit_test(a_shipped_winner_that_proved_wrong_here_is_passed_over),
        cmocka_unit_test(a_stale_winner_that_no_longer_fits_the_manifest_is_passed_over),
        cmocka_unit_test(a_binary_is_compiled_once_and_again_if_damaged),
        cmocka_unit_test(a_store_needs_no_database_and_then_writes_none),
        cmocka_unit_test(bad_databases_are_refused),
    };
    return run_test_group(tests);
}
