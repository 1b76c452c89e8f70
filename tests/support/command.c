#include "tests/support/command.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { MAX_LINE = 4096, MAX_OUTPUT = 1 << 24 };

static const char *contents_of(const char *path) {
    kg_bytes bytes;
    assert_ok(kg_file_read(&test_arena, path, MAX_OUTPUT, &bytes));
    return bytes.data;
}

ran shell(const char *format, ...) {
    char line[MAX_LINE];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    if (!getenv("KGEN_BUILD"))
        fail_msg("set KGEN_BUILD to the build folder, or run this through ctest");
    const char *out = scratch_path("stdout"), *err = scratch_path("stderr");
    int ending = system(
        text_of("PATH=\"$KGEN_BUILD:$KGEN_BUILD/examples:$PATH\"; (%s) >%s 2>%s", line, out, err));
    return (ran){text_of("%s", line), contents_of(out), contents_of(err),
                 WIFEXITED(ending) ? WEXITSTATUS(ending) : -1};
}

ran expect_exit(ran result, int status, const char *file, int line) {
    if (result.status != status) {
        fprintf(stderr, "`%s` exited with %d, not %d:\n%s%s", result.line, result.status, status,
                result.out, result.err);
        _fail(file, line);
    }
    return result;
}

json_t *json_lines(ran result) {
    json_t *objects = json_array();
    for (const char *at = result.out; *at;) {
        size_t length = strcspn(at, "\n");
        json_t *object = json_loadb(at, length, 0, NULL);
        if (!json_is_object(object) || at[length] != '\n')
            fail_msg("`%s` printed other than lines of JSON:\n%s", result.line, result.out);
        json_array_append_new(objects, object);
        at += length + 1;
    }
    return objects;
}

const char *json_member(const json_t *object, const char *path) {
    for (const char *at = path; *at;) {
        int length = (int)strcspn(at, ".");
        object = json_object_get(object, text_of("%.*s", length, at));
        at += length + (at[length] == '.');
    }
    if (!object)
        fail_msg("the JSON has no %s", path);
    char *dump = json_dumps(object, JSON_ENCODE_ANY | JSON_COMPACT);
    const char *text = text_of("%s", json_is_string(object) ? json_string_value(object) : dump);
    free(dump);
    return text;
}

const char *printed(ran result, const char *path) {
    json_t *objects = json_lines(result);
    assert_int_equal(json_array_size(objects), 1);
    const char *text = json_member(json_array_get(objects, 0), path);
    json_decref(objects);
    return text;
}

static int add_row(void *context, int count, char **values, char **names) {
    (void)count, (void)names;
    const char **rows = context;
    *rows = text_of("%s%s\n", *rows, values[0] ? values[0] : "NULL");
    return 0;
}

const char *query(const char *database, const char *format, ...) {
    char sql[MAX_LINE];
    va_list args;
    va_start(args, format);
    vsnprintf(sql, sizeof sql, format, args);
    va_end(args);
    sqlite3 *connection;
    const char *rows = "";
    if (sqlite3_open_v2(database, &connection, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK ||
        sqlite3_busy_timeout(connection, 60000) != SQLITE_OK ||
        sqlite3_exec(connection, sql, add_row, &rows, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(connection));
    sqlite3_close(connection);
    return rows;
}
