/* Databases with made-up results. */
#pragma once

#include "db/db.h"
#include "tests/support/support.h"

/* A measured trial that passed, of the dims {"n":N} and the params {"tile":TILE}. */
kg_record record_of(int n, int tile, double time_us);

/* A file in the scratch folder. The caller closes it. */
kg_db *open_db(const char *name, kg_db_mode mode);

/* The matching winners in order, each like "n=8 dtype=f32: tile=2; ". */
const char *winners_text(kg_db *db, const kg_record *like);

/* Runs SQL on a file in the scratch folder, as a person would. Gives its last value, or "". */
const char *run_sql(const char *name, const char *sql);
