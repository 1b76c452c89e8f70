#include "tuner/model.h"

kgen_status kg_model_time(const kg_template *t, const kg_target *target, const kg_settings *variant,
                          const kg_footprint *footprint, double *microseconds) {
    (void)t, (void)target, (void)variant, (void)footprint;
    *microseconds = 1;
    return KGEN_OK;
}
