/* The user's own tensors: inputs, and the outputs that they should give, from safetensors files.
 *
 * A tensor goes by its name in the manifest, or by in.NAME or out.NAME. Only those can tell the two
 * states of an in-place tensor apart in one file. Either path may be NULL. */
#pragma once

#include "gen/geometry.h"
#include "gen/settings.h"

typedef struct {
    kg_layout layouts[KG_MAX_TENSORS];
    const void *inputs[KG_MAX_TENSORS], *expected[KG_MAX_TENSORS]; /* NULL if not in the file */
    bool is_passed[KG_MAX_TENSORS]; /* an optional tensor is not, if its file lacks it */
} kg_given;

/* Reads the files into the arena, and refuses them unless they fit the problem. */
kgen_status kg_given_read(kg_arena *arena, const kg_template *t, const kg_settings *problem,
                          const char *input, const char *expected, kg_given *given);

/* The same test, which adds the tensors to `contents`. With no files, it adds nothing. */
kgen_status kg_given_check(const kg_template *t, const kg_settings *problem, const char *input,
                           const char *expected, kg_hash *contents);

/* One shape, with each dim or option that stands alone as a size or dtype of a tensor in the files.
 * With no input, *shapes is left alone. */
kgen_status kg_given_shapes(kg_arena *arena, const kg_template *t, const char *input,
                            const char *expected, const kg_shapes **shapes);
