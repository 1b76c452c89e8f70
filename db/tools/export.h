/* Trials as JSON objects, with the members that docs/database.md lists. */
#pragma once

#include "db/db.h"

typedef struct {
    const char *template_name, *arch; /* in any letter case; NULL for all */
    bool only_winners;
    /* Only what makes a search space: each variant's last measured trial, with the template version
     * and the inputs of the problem's winner, or of its last trial if it has no winner. */
    bool only_comparable;
} kg_export_filter;

/* The text lasts only as long as the call, and need not be valid UTF-8. */
typedef kgen_status kg_export_visitor(void *context, const char *json);

/* The trials of one problem on one device come together, in the order first tried. */
kgen_status kg_db_export(kg_db *db, const kg_export_filter *filter, kg_export_visitor *visit,
                         void *context);
