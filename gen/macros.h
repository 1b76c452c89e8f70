/* The manifest's macros, and the uses of them that would quietly give a kernel another meaning. */
#pragma once

#include "gen/template.h"

typedef enum {
    KG_MACRO_NUMBER, /* it may be 0 */
    KG_MACRO_NONZERO,
    KG_MACRO_WORD, /* a word's number, which means something only beside another */
    KG_MACRO_TYPE
} kg_macro_kind;

typedef struct {
    char text[2 * KG_MAX_NAME + 2];
} kg_macro_name;

typedef struct kg_macro {
    kg_macro_name name;
    kg_macro_kind kind;
    int64_t value;    /* for a type, its dtype */
    const char *word; /* or NULL */
    /* A template parameter has its name. So it must be a C++ constant or alias, which that
     * parameter hides within its template and nowhere else. */
    bool is_shadowed;
    struct kg_macro *next;
} kg_macro;

/* Sets is_shadowed, and refuses each such use in the marked files, at its line. */
kgen_status kg_macros_check(const kg_template *t, const bool files[KG_MAX_FILES], kg_macro *macros);
