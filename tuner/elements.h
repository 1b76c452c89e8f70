/* A tensor's elements, on the host. */
#pragma once

#include "gen/geometry.h"

typedef struct {
    char text[24 * KG_MAX_RANK];
} kg_element_text;

/* With enough digits to tell it from its neighbours. */
kg_element_text kg_element_format(const kg_dtype *dtype, const void *element);

/* "[2, 5]" */
kg_element_text kg_element_position(const kg_layout *layout, int64_t index);

/* For an output that the manifest gives none. The absolute part shrinks with the expected values,
 * so that zeros do not pass for a tensor of tiny ones. */
kg_comparison kg_default_comparison(const kg_layout *layout, const void *expected);
