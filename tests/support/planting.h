/* Records written straight into a database, to steer the runtime's choice without tuning. */
#pragma once

#include "db/db.h"
#include "tests/support/support.h"

typedef struct {
    const char *template_name, *device;
    const char *arguments, *params; /* like "rows=4 dtype=f32" and "path=stream" */
    bool is_wrong;                  /* a trial that gave wrong results, not a winner */
    double gain;                    /* of a winner over the default; 0 if unknown */
    bool is_estimate, is_stale, is_other_model;
} planted;

/* Fails if the variant is not legal on the device. */
kgen_status plant(const char *database, planted what);
