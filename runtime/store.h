/* Databases laid over each other: the local one first, then the shipped ones. Thread-safe. */
#pragma once

#include "db/db.h"

/* Visits the matching winners of each database in turn. The visitor must not use the store. */
kgen_status kg_store_each_winner(kgen_store *store, const kg_record *like, kg_record_visitor *visit,
                                 void *context);

/* The same for the variants that were wrong or crashed. */
kgen_status kg_store_each_faulty(kgen_store *store, const kg_record *like, kg_record_visitor *visit,
                                 void *context);

/* The first of these that there is:
 * 1. the binary by `timed_with`, the compiler of a winner, unless that is NULL or empty;
 * 2. the present compiler's, stored or else compiled now and stored;
 * 3. with no compiler on this machine, any stored binary of the same source. */
kgen_status kg_store_binary(kgen_store *store, kg_arena *arena, const kg_unit *unit,
                            const kg_target *target, const char *timed_with, kg_bytes *binary,
                            bool *was_compiled);
