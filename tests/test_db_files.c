/* Database files: which are accepted, and how they are shared. */
#include <glob.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "db/connection.h"
#include "tests/support/records.h"

static const char one_winner[] = "n=8 dtype=f32: tile=2; ";

static kg_bytes content_of(const char *name) {
    kg_bytes bytes;
    assert_ok(kg_file_read(&test_arena, scratch_path(name), 1 << 20, &bytes));
    return bytes;
}

static kg_bytes make_db(const char *name) {
    kg_db *db = open_db(name, KG_DB_WRITE);
    kg_record winner = record_of(8, 2, 1);
    assert_ok(kg_db_add_winner(db, &winner));
    kg_db_close(db);
    return content_of(name);
}

/* The file is as it was, with no journal beside it. */
static void expect_untouched(const char *name, kg_bytes before) {
    kg_bytes after = content_of(name);
    assert_int_equal(after.size, before.size);
    assert_memory_equal(after.data, before.data, before.size);
    glob_t found;
    assert_int_equal(glob(text_of("%s?*", scratch_path(name)), 0, NULL, &found), GLOB_NOMATCH);
    globfree(&found);
}

static void expect_refused(const char *name, const char *cause) {
    kg_bytes before = content_of(name);
    for (int mode = KG_DB_WRITE; mode <= KG_DB_IMMUTABLE; mode++) {
        kg_db *db;
        assert_fails(kg_db_open(scratch_path(name), (kg_db_mode)mode, &db), KGEN_ERROR_DATABASE,
                     cause);
        assert_contains(kgen_error_message(), name);
        expect_untouched(name, before);
    }
}

static void foreign_file_is_refused_untouched(void **state) {
    (void)state;
    scratch_file("notes.txt", "These are some notes.\n");
    expect_refused("notes.txt", "not a database");
    scratch_file("byte.txt", "\n");
    expect_refused("byte.txt", "not a database");
    run_sql("photos.db", "CREATE TABLE photos (name)");
    expect_refused("photos.db", "another program's database");
    run_sql("logged.db", "PRAGMA journal_mode = WAL; CREATE TABLE photos (name)");
    expect_refused("logged.db", "another program's database");
}

static void newer_format_is_refused_untouched(void **state) {
    (void)state;
    make_db("newer.db");
    run_sql("newer.db", "PRAGMA user_version = 99");
    expect_refused("newer.db", "has format 99, and this kgen reads format 1");
}

static void truncated_file_is_refused_untouched(void **state) {
    (void)state;
    kg_bytes whole = make_db("whole.db");
    const size_t sizes[] = {1, 16, 100, 4096, 5000, whole.size - 4096, whole.size - 1};
    for (int i = 0; i < KG_COUNT(sizes); i++) {
        assert_ok(kg_file_write(scratch_path(""), "cut.db", (kg_bytes){whole.data, sizes[i]}));
        expect_refused("cut.db", "cut short");
    }
}

static void only_a_writer_creates_a_database(void **state) {
    (void)state;
    const char *absent = scratch_path("absent.db"), *empty = scratch_file("empty.db", "");
    for (int mode = KG_DB_READ; mode <= KG_DB_IMMUTABLE; mode++) {
        kg_db *db;
        assert_fails(kg_db_open(absent, (kg_db_mode)mode, &db), KGEN_ERROR_DATABASE,
                     "No such file");
        assert_fails(kg_db_open(empty, (kg_db_mode)mode, &db), KGEN_ERROR_DATABASE, "is empty");
    }
    assert_int_not_equal(access(absent, F_OK), 0);
    assert_true(make_db("empty.db").size > 0);
}

static void shipped_file_is_read_with_no_lock_and_no_write(void **state) {
    (void)state;
    kg_bytes before = make_db("shipped.db");
    kg_db *holder = open_db("shipped.db", KG_DB_WRITE);
    assert_int_equal(sqlite3_exec(holder->sql, "BEGIN EXCLUSIVE", NULL, NULL, NULL), SQLITE_OK);

    kg_db *db = open_db("shipped.db", KG_DB_IMMUTABLE);
    kg_record trial = record_of(1, 1, 1);
    assert_string_equal(winners_text(db, NULL), one_winner);
    assert_fails(kg_db_add_trial(db, &trial), KGEN_ERROR_DATABASE, "readonly");
    expect_untouched("shipped.db", before);
    kg_db_close(db);
    kg_db_close(holder);
}

static void any_path_is_a_plain_path(void **state) {
    (void)state;
    const char *name = "new/folder \xc3\xa9/it's 100%41?mode=memory#.db";
    make_db(name);
    kg_db *db = open_db(name, KG_DB_IMMUTABLE);
    assert_string_equal(winners_text(db, NULL), one_winner);
    kg_db_close(db);
}

enum { WRITERS = 4, WINS = 10 };

static kgen_status write_winners(int writer) {
    kg_db *db;
    KG_TRY(kg_db_open(scratch_path("busy.db"), KG_DB_WRITE, &db));
    for (int n = 0; n < WINS; n++) {
        kg_record winner = record_of(n, writer, 1);
        KG_TRY(kg_db_add_winner(db, &winner));
    }
    return KGEN_OK;
}

static void expect_clean_exit(void) {
    int ending;
    assert_true(wait(&ending) > 0);
    assert_int_equal(ending, 0);
}

static void processes_create_and_write_one_file_at_once(void **state) {
    (void)state;
    for (int writer = 0; writer < WRITERS; writer++)
        if (fork() == 0)
            _exit((int)write_winners(writer));
    for (int writer = 0; writer < WRITERS; writer++)
        expect_clean_exit();
    assert_string_equal(run_sql("busy.db", "SELECT count(*) FROM trial_results"), "40");
    assert_string_equal(run_sql("busy.db", "SELECT count(*) FROM winner_results"), "10");
    assert_string_equal(run_sql("busy.db", "PRAGMA integrity_check"), "ok");
}

static void reader_undoes_what_a_dead_writer_left(void **state) {
    (void)state;
    size_t size = make_db("crashed.db").size;
    if (fork() == 0) /* With so small a cache, the changes reach the file before any commit. */
        _exit(sqlite3_exec(open_db("crashed.db", KG_DB_WRITE)->sql,
                           "PRAGMA cache_size = 1; BEGIN; DELETE FROM winners;"
                           "INSERT INTO variants (params) VALUES (zeroblob(200000))",
                           NULL, NULL, NULL));
    expect_clean_exit();
    assert_true(content_of("crashed.db").size > size);
    kg_db *db = open_db("crashed.db", KG_DB_READ);
    assert_string_equal(winners_text(db, NULL), one_winner);
    kg_db_close(db);
}

static void default_path_comes_from_the_first_variable_that_is_set(void **state) {
    (void)state;
    static const char *const places[][2] = {{"KGEN_DB", "/x"},
                                            {"XDG_CACHE_HOME", "/x/kgen/kgen.db"},
                                            {"HOME", "/x/.cache/kgen/kgen.db"}};
    const char *path;
    for (int i = 0; i < KG_COUNT(places); i++)
        setenv(places[i][0], "/x", 1);
    for (int i = 0; i < KG_COUNT(places); i++) {
        assert_ok(kg_db_default_path(&test_arena, &path));
        assert_string_equal(path, places[i][1]);
        setenv(places[i][0], "", 1);
    }
    assert_fails(kg_db_default_path(&test_arena, &path), KGEN_ERROR_DATABASE, "set KGEN_DB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(foreign_file_is_refused_untouched),
        cmocka_unit_test(newer_format_is_refused_untouched),
        cmocka_unit_test(truncated_file_is_refused_untouched),
        cmocka_unit_test(only_a_writer_creates_a_database),
        cmocka_unit_test(shipped_file_is_read_with_no_lock_and_no_write),
        cmocka_unit_test(any_path_is_a_plain_path),
        cmocka_unit_test(processes_create_and_write_one_file_at_once),
        cmocka_unit_test(reader_undoes_what_a_dead_writer_left),
        cmocka_unit_test(default_path_comes_from_the_first_variable_that_is_set),
    };
    return run_test_group(tests);
}
