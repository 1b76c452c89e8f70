#include "tests/support/records.h"

#include <sqlite3.h>

kg_record record_of(int n, int tile, double time_us) {
    return (kg_record){.template_name = "scale",
                       .template_hash = "first",
                       .options = "{\"dtype\":\"f32\"}",
                       .dims = text_of("{\"n\":%d}", n),
                       .params = text_of("{\"tile\":%d}", tile),
                       .arch = "sm_90",
                       .model = "H100",
                       .multiprocessors = 132,
                       .compiler = "NVRTC",
                       .evidence = "measured",
                       .verified = "device",
                       .time = {time_us, 0.5, 9, 0}};
}

kg_db *open_db(const char *name, kg_db_mode mode) {
    kg_db *db;
    assert_ok(kg_db_open(scratch_path(name), mode, &db));
    return db;
}

static kgen_status append_winner(void *context, const kg_record *winner) {
    const char **text = context;
    *text = text_of("%s%s: %s; ", *text, winner->arguments_text, winner->params_text);
    return KGEN_OK;
}

const char *winners_text(kg_db *db, const kg_record *like) {
    const char *text = "";
    assert_ok(kg_db_each_winner(db, like, append_winner, &text));
    return text;
}

static int keep_value(void *context, int count, char **values, char **names) {
    (void)names;
    *(const char **)context = text_of("%s", values[count - 1] ? values[count - 1] : "NULL");
    return 0;
}

const char *run_sql(const char *name, const char *sql) {
    sqlite3 *file;
    const char *value = "";
    assert_int_equal(sqlite3_open(scratch_path(name), &file), SQLITE_OK);
    if (sqlite3_exec(file, sql, keep_value, &value, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(file));
    sqlite3_close(file);
    return value;
}
