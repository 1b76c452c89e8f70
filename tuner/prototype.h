/* A kernel's parameters, as libclang reads them. */
#pragma once

#include "gen/template.h"

typedef enum {
    KG_TYPE_OTHER, /* void, a vector or any other struct */
    KG_TYPE_BOOL,
    KG_TYPE_SIGNED, /* or an enum */
    KG_TYPE_UNSIGNED,
    KG_TYPE_FLOAT, /* or a pair of 16-bit ones */
    KG_TYPE_BFLOAT,
    KG_TYPE_TENSOR_MAP
} kg_type_kind;

typedef struct {
    const char *name, *type; /* as the source spells them; the name may be empty */
    const char *place;       /* FILE:LINE */
    bool is_pointer;         /* then the rest describe what it points to */
    bool is_const;
    bool is_grid_constant;
    kg_type_kind kind;
    int bytes;
} kg_parameter;

typedef struct {
    bool is_known;
    const char *place;
    kg_parameter *parameters;
    int count;
} kg_prototype;

/* It stays unknown if there is no libclang, or if the source's declarations do not compile as the
 * CPU target sees them. A compiler will say more of that. */
kgen_status kg_prototype_read(kg_arena *arena, const kg_unit *unit, kg_prototype *prototype);
