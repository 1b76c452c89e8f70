/* The source text of one stage of one variant: a stub that sets macros and includes the kernel. */
#pragma once

#include "gen/template.h"

/* The unit borrows from the template and lives in the arena. */
kgen_status kg_unit_generate(kg_arena *arena, const kg_template *t, const kg_stage *stage,
                             const kg_geometry *geometry, const kg_target *target,
                             const int64_t *slots, kg_unit *unit);

/* Whether the stage's source gets the value of this param or constant, as a macro. */
bool kg_unit_names(const kg_template *t, const kg_stage *stage, const char *name);
