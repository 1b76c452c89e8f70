#pragma once

#include "db/db.h"

/* Fills the table of winners from the trials whose standing is 'won', by the rules in
 * docs/cluster.md. The caller holds a transaction, with triggers off. */
kgen_status kg_db_elect_winners(kg_db *db);
