/* The values that a scalar may take. They are judged as the kernel gets them: rounded to f32. */
#pragma once

#include "gen/template.h"

typedef struct {
    char text[64];
} kg_range_text;

/* Like "finite", "0 to inf" or "above 0 and below 1". */
kg_range_text kg_scalar_range(const kg_scalar *scalar);

bool kg_scalar_allows(const kg_scalar *scalar, double value);

kgen_status kg_scalar_check(const kg_scalar *scalar, double value);

/* For the problem in `slots`. NaN if a value is required. */
kgen_status kg_scalar_default(const kg_scalar *scalar, const int64_t *slots, double *value);

/* For a scalar whose `when` is false. */
kgen_status kg_scalar_check_unused(const kg_scalar *scalar, double value, double fallback);

kgen_status kg_scalar_parse(const kg_scalar *scalar, const char *text, double *value);
