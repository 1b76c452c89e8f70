/* The stored winners that might serve a problem, ranked by their distance from it. */
#pragma once

#include "runtime/choice.h"

enum { KG_CLOSEST_RIVALS = 2 };

/* A winner with the problem's options. */
typedef struct kg_rival {
    bool suits; /* it is legal for the problem, and preferred unless it won that */
    bool is_other_model, is_estimate, is_unverified, is_stale;
    double distance, gain;
    const char *arguments, *params, *compiler;
    int64_t dims[KG_MAX_DIMS];
    struct kg_rival *next;
} kg_rival;

typedef struct {
    kgen_store *store;
    const kg_template *t;
    const kg_device *device;
    const kg_settings *problem;
    kg_arena arena;
    kg_rival *rivals;                           /* those that suit, the latest first */
    const kg_rival *closest[KG_CLOSEST_RIVALS]; /* of other shapes, whether or not they suit */
    bool has_own;                               /* one that suits won this very shape */
} kg_contest;

/* Adds the store's winners that are like this record. */
kgen_status kg_contest_enter(kg_contest *c, const kg_record *like);

/* Removes the best that suits, or gives NULL. Among equals, it is the one entered first. */
const kg_rival *kg_contest_take_best(kg_contest *c);

kgen_status kg_rival_choose(const kg_contest *c, const kg_rival *r, kg_choice *choice);
