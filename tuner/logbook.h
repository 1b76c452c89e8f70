/* What is known of one problem's variants, from this run and from earlier ones. Each new fact goes
 * to the database at once, which is all that a later run needs to carry on. */
#pragma once

#include "gen/space.h"
#include "tuner/race.h"
#include "tuner/tune.h"

typedef struct kg_trial {
    kg_entrant entrant; /* first, so that the race's pointers are trials too */
    kg_point point;
    kg_hash behaviour;
    kg_trial_outcome outcome;
    const char *message, *resources;
    bool is_in_race;
    bool is_verified; /* in this run */
    bool is_reused;   /* the database had its outcome */
    bool is_news, is_unrecorded;
    struct kg_trial *next;
} kg_trial;

typedef struct {
    const kg_campaign *campaign;
    const kg_settings *problem;
    kg_arena *arena;
    bool is_tuning;
    int planned; /* for showing progress */

    kg_race race;
    double measuring_seconds; /* for one of the race's longer measurements, lately */
    kg_trial *first, *last;
    int count;
    bool has_passed, has_unusual_inputs;
    kg_hash inputs;
    kg_footprint *footprint;
} kg_logbook;

/* Set the first five members before, and zero the rest. */
kgen_status kg_logbook_open(kg_logbook *book);

/* Enters the trials that the database has of this very problem, with the params that it fixes. */
kgen_status kg_logbook_resume(kg_logbook *book);

/* Enters the variant as failed if other shapes have shown it to be, and else sets NULL. A crash or
 * a hang there counts only if `is_optional`. */
kgen_status kg_logbook_rule_out(kg_logbook *book, const kg_settings *variant, bool is_optional,
                                kg_trial **trial);

/* Takes an attempt that has been compiled. Verifies it and, when tuning, times it, unless an
 * earlier one launches the same code in the same way. */
kgen_status kg_logbook_try(kg_logbook *book, kg_attempt *attempt, kg_trial **out);

/* Gives a point a place in the final, unless it has failed. If untried, it counts as no trial. */
kgen_status kg_logbook_favour(kg_logbook *book, const kg_point *point, kg_trial **out);

/* Records the final. The winner may be NULL, and need not take the stored one's place. */
kgen_status kg_logbook_close(kg_logbook *book, const kg_trial *winner, kg_tally *tally);

/* Whether the variant has the params that the problem fixes. */
bool kg_has_fixed_params(const kg_template *t, const kg_settings *problem,
                         const kg_settings *variant);
