/* What a search knows of the space that it searches. A template's variants are one such domain, and
 * the rows of a replayed file are another. */
#pragma once

#include "tuner/families.h"
#include "tuner/search.h"

typedef struct {
    const double *values; /* NULL for words, which have no order */
    int count;
} kg_axis;

typedef struct {
    uint32_t inactive; /* a bit for each axis that has no effect on this point */
    float guess;       /* of its time, in any unit; 0 if there is none */
} kg_traits;

typedef struct {
    kg_axis axes[KG_MAX_PARAMS];
    int axis_count;
    kg_space listed;                      /* with no repeats */
    kg_families families;                 /* if there are any, they take the place of the list */
    kg_point starts[KG_SPACE_MAX_STARTS]; /* a timed search tries these first */
    int start_count;

    /* Optional in a whole space. Moves a point to one of the space near it, or gives false. */
    bool (*mend)(const void *context, kg_point *point);
    /* Optional. */
    kg_traits (*describe)(const void *context, const kg_point *point);
    const void *context;
} kg_domain;

/* It reads only the seed, most_trials and is_timed of the request, and borrows the domain. */
kgen_status kg_search_open_domain(kg_arena *arena, const kg_domain *domain,
                                  const kg_search_request *request, kg_search **out);
