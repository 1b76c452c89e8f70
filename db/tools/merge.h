/* Merging databases.
 *
 * Invariants, which make a merge commutative, associative and idempotent:
 * 1. Trials are united by uid, and a trial's standing only moves on: tried, won, replaced.
 * 2. Winners are chosen afresh from the trials alone. Losing a merge changes no standing, so the
 *    runner-up comes back if a later input proves the winner wrong.
 * 3. Of two sound binaries with one key, the lesser code_hash stays.
 * 4. Afterwards ids are in the order of uids, so the greatest id is still the last trial. */
#pragma once

#include "db/db.h"

typedef struct {
    int64_t trials, winners, binaries; /* that the output has now */
    int64_t damaged_binaries;          /* that were left out */
} kg_merge_counts;

/* One transaction on the output, which is created if missing and may be among the inputs. An input
 * that cannot be used gives KGEN_ERROR_INVALID before the output is opened. */
kgen_status kg_db_merge(const char *const *inputs, int count, const char *output,
                        kg_merge_counts *counts);

/* False if either is missing. */
bool kg_is_same_file(const char *one, const char *other);
