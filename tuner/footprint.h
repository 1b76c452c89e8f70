/* A variant's launches, with each one's binary and what it takes of a GPU. */
#pragma once

#include <jansson.h>

#include "gen/geometry.h"
#include "gen/settings.h"
#include "tuner/inspect/resources.h"

typedef struct {
    kg_schedule schedule;
    bool is_compiled; /* else the resources are zero */
    kg_unit units[KG_MAX_STAGES];
    kg_bytes binaries[KG_MAX_STAGES];
    kg_resources resources[KG_MAX_STAGES]; /* zero on the CPU target */
} kg_footprint;

/* Compiles nothing. */
kgen_status kg_footprint_on_paper(const kg_template *t, const kg_target *target,
                                  const kg_settings *variant, kg_footprint *footprint);

/* Adds each stage's source, which lives in the arena. */
kgen_status kg_footprint_generate(kg_arena *arena, const kg_template *t, const kg_target *target,
                                  const kg_settings *variant, kg_footprint *footprint);

/* Adds the binaries, as kg_store_binary finds them. They live in the arena. */
kgen_status kg_footprint_build(kg_arena *arena, kgen_store *store, const kg_template *t,
                               const kg_target *target, const kg_settings *variant,
                               const char *timed_with, kg_footprint *footprint);

/* Builds it, and reads the binaries' resources. */
kgen_status kg_footprint_compile(kg_arena *arena, kgen_store *store, const kg_template *t,
                                 const kg_target *target, const kg_settings *variant,
                                 const char *timed_with, kg_footprint *footprint);

/* Of a built one: equal for variants that launch the same machine code in the same way. */
kgen_status kg_footprint_behaviour(const kg_template *t, const kg_settings *variant,
                                   const kg_footprint *footprint, kg_hash *hash);

/* The most of any stage. */
int kg_footprint_spill_bytes(const kg_footprint *footprint);

/* An object for each stage. */
json_t *kg_footprint_json(const kg_footprint *footprint);
