/* Which params something can read, once some of them are known. A set of params has a bit for each.
 * `path != tiled || x > 1` reads nothing once the path is known to be another. */
#pragma once

#include "gen/template.h"

typedef struct {
    const kg_template *t;
    const int64_t *slots;
    uint32_t unknown; /* the params whose slots mean nothing yet */
} kg_knowledge;

/* The unknown params that evaluating it may touch. NULL touches none. */
uint32_t kg_expr_reads(const kg_knowledge *k, const kg_expr *expr);

/* Whether it is false, or fails, whatever the unknown params are. NULL is true. */
bool kg_expr_never_holds(const kg_knowledge *k, const kg_expr *expr);

/* What a stage's files name. It is slow to find, and the same for every problem. */
typedef struct {
    uint32_t params;
    bool *constants;
} kg_stage_macros;

kgen_status kg_stage_macros_find(kg_arena *arena, const kg_template *t, const kg_stage *stage,
                                 kg_stage_macros *macros);

/* Through its condition, macros, geometry, arguments, workspace and tensor maps. */
uint32_t kg_stage_reads(const kg_knowledge *k, const kg_stage *stage,
                        const kg_stage_macros *macros);
