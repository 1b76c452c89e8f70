#include "tests/support/merging.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "db/connection.h"

kgen_status merge_files(const char *inputs, const char *output) {
    const char **paths = kg_arena_array(&test_arena, strlen(inputs), sizeof *paths);
    int count = 0;
    for (char *rest = text_of("%s", inputs); rest;)
        paths[count++] = scratch_path(strsep(&rest, " "));
    kg_merge_counts counts;
    return kg_db_merge(paths, count, scratch_path(output), &counts);
}

void add_record(const char *name, kg_record record) {
    kg_db *db = open_db(name, KG_DB_WRITE);
    assert_ok((record.outcome == KG_OUTCOME_OK ? kg_db_add_winner : kg_db_add_trial)(db, &record));
    kg_db_close(db);
}

const char *winners_in(const char *name) {
    kg_db *db = open_db(name, KG_DB_READ);
    const char *text = winners_text(db, NULL);
    kg_db_close(db);
    return text;
}

static int print_row(void *out, int count, char **values, char **names) {
    (void)names;
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
    return 0;
}

const char *contents_in(const char *name) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    kg_db *db = open_db(name, KG_DB_READ);
    assert_int_equal(sqlite3_exec(db->sql,
                                  "SELECT * FROM trial_results ORDER BY id;"
                                  "SELECT * FROM winner_results ORDER BY id;"
                                  "SELECT * FROM binaries ORDER BY source_hash, compiler",
                                  print_row, out, NULL),
                     SQLITE_OK);
    kg_db_close(db);
    fclose(out);
    const char *kept = text_of("%s", text);
    free(text);
    return kept;
}

kg_bytes bytes_in(const char *name) {
    kg_bytes bytes;
    assert_ok(kg_file_read(&test_arena, scratch_path(name), 1 << 26, &bytes));
    return bytes;
}

void copy_file(const char *from, const char *to) {
    assert_ok(kg_file_write(scratch_path(""), to, bytes_in(from)));
}
