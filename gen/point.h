/* A variant, as each param's position in its list of values. */
#pragma once

#include "gen/settings.h"

typedef struct {
    uint8_t choice[KG_MAX_PARAMS];
} kg_point;

kg_point kg_point_of(const kg_template *t, const kg_settings *variant);

kgen_status kg_point_variant(const kg_template *t, const kg_target *target,
                             const kg_settings *problem, const kg_point *point,
                             kg_settings *variant);

/* The given params and the others' defaults, legal or not. A default that is none of its param's
 * values counts as the first. */
kg_point kg_point_of_defaults(const kg_template *t, const kg_settings *problem);

/* With 0 for each param whose bit is not set. */
kg_point kg_point_within(const kg_point *point, uint32_t params);

/* For qsort and bsearch. */
int kg_point_compare(const void *a, const void *b);
