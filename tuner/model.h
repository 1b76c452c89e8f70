/* The cost model: a variant's time on a GPU that is not there. docs/estimates.md explains it. */
#pragma once

#include "tuner/footprint.h"

/* Works on paper too, and better once the footprint is compiled. */
kgen_status kg_model_time(const kg_template *t, const kg_target *target, const kg_settings *variant,
                          const kg_footprint *footprint, double *microseconds);
