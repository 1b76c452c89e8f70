/* What the files of this folder share. */
#pragma once

#include <sqlite3.h>

#include "db/db.h"

struct kg_db {
    sqlite3 *sql;
    double waiting_since; /* for a lock */
    char path[];
};

/* Turns SQLite's result into a status whose message names the file. */
kgen_status kg_db_status(kg_db *db, int result);

kgen_status kg_db_execute(kg_db *db, const char *text);
kgen_status kg_db_prepare(kg_db *db, const char *text, sqlite3_stmt **statement);

/* Finalises a statement whose last step gave `result`. */
kgen_status kg_db_finish(kg_db *db, sqlite3_stmt *statement, int result);

/* Runs `work` in a write transaction, and undoes all of it if it fails. */
kgen_status kg_db_transact(kg_db *db, kgen_status work(kg_db *, const void *), const void *context);

/* Binds by name, if the statement has that parameter. The text must outlive the statement. */
void kg_db_bind_text(sqlite3_stmt *statement, const char *name, const char *text);

/* "" for NULL. */
const char *kg_db_text(sqlite3_stmt *statement, int column);

/* Whether a row that starts with a binary's code, code_hash and source_hash is undamaged. */
bool kg_db_is_sound(sqlite3_stmt *row);
