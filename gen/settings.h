/* Values for a template's slots: read from text, completed by defaults, checked, and written out.
 * A *problem* has its facts, options and dims set. A *variant* has its params set too. */
#pragma once

#include "gen/template.h"

typedef struct {
    int64_t slots[KG_MAX_SLOTS];
    bool given[KG_MAX_SLOTS];
    bool inactive[KG_MAX_SLOTS];    /* its `when` is false */
    double scalars[KG_MAX_SCALARS]; /* NaN unless given, or the default is a plain number */
} kg_settings;

/* Room for any run of slots in either style. */
typedef struct {
    char text[KG_MAX_SLOTS * (2 * KG_MAX_NAME + 6)];
} kg_settings_text;

typedef enum {
    KG_STYLE_PLAIN, /* rows=4 dtype=f32 */
    KG_STYLE_JSON   /* {"rows":4,"dtype":"f32"} */
} kg_style;

/* Starts with the target's facts and the scalars' defaults. */
void kg_settings_init(const kg_template *t, const kg_target *target, kg_settings *s);

/* Reads pairs like "rows=4 dtype=f32", apart by blanks, commas or semicolons. The names are those
 * of `slots`; where those are all the arguments, scalars may be named too. NULL is empty. */
kgen_status kg_settings_parse(const kg_template *t, const char *text, kg_slots slots,
                              kg_settings *s);

/* Sets one option, dim or scalar from the whole of `value`. */
kgen_status kg_settings_set(const kg_template *t, const char *name, const char *value,
                            kg_settings *s);

/* Gives defaults to the slots that were not given, and checks every value. */
kgen_status kg_settings_complete(const kg_template *t, kg_slots slots, kg_settings *s);

/* Gives the problem's defaults to the scalars that have no value yet, and checks them all. */
kgen_status kg_settings_complete_scalars(const kg_template *t, kg_settings *s);

const char *kg_settings_format(const kg_template *t, const kg_settings *s, kg_slots slots,
                               kg_style style, kg_settings_text *out);

/* Completes the options and dims, and applies the constraints on them alone. */
kgen_status kg_problem_complete(const kg_template *t, kg_settings *s);

/* All three steps: init, parse and complete. */
kgen_status kg_problem_parse(const kg_template *t, const kg_target *target, const char *text,
                             kg_settings *problem);

/* Completes the params, and checks that the variant is legal for its problem on this target. */
kgen_status kg_variant_complete(const kg_template *t, const kg_target *target, kg_settings *s);

/* The problem with the params in `text`, and defaults for the rest. NULL gives the default. */
kgen_status kg_variant_parse(const kg_template *t, const kg_target *target,
                             const kg_settings *problem, const char *text, kg_settings *variant);

bool kg_variant_is_preferred(const kg_template *t, const kg_settings *variant);

/* Whether the text is `true` or `false`, which stand for 1 and 0. */
bool kg_parse_truth(const char *text, int64_t *value);

/* An index into the template's scalars, or -1. */
int kg_find_scalar(const kg_template *t, const char *name);

/* The position of a value in an option's or param's list, or -1. */
int kg_value_index(const kg_variable *v, int64_t value);

kgen_status kg_value_check(const kg_template *t, const kg_variable *v, int64_t value);

/* "f32 f16 bf16" or "1 to 2048", cut short if it does not fit. */
void kg_values_describe(const kg_template *t, const kg_variable *v, char *text, size_t size);
