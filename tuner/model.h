/* The cost model: a variant's time on a GPU that is not there. docs/estimates.md explains it. */
#pragma once

#include "tuner/footprint.h"

typedef enum {
    KG_LAUNCH_US,
    KG_CLUSTER_US,       /* more, for a launch with clusters */
    KG_WAIT_US,          /* one trip to memory */
    KG_BARRIER_CYCLES,   /* a barrier, with the short step that it usually guards */
    KG_DEPENDENT_CYCLES, /* between two instructions of one wave */
    KG_ISSUE_SHARE,      /* of the time that the lanes would need for each instruction */
    KG_FETCH_CYCLES,     /* for each instruction of the binary, which starts cold */
    KG_LOCAL_WEIGHT,     /* an access to local memory, in other instructions */
    KG_MATRIX_SHARE,     /* of their peak that the matrix units keep up */
    KG_CACHE_BYTES,      /* for each multiprocessor in a cycle, while all of them ask */
    /* Each says how well two costs hide each other: 1 adds them, and a large one takes the larger.
     */
    KG_WAIT_OVERLAP,
    KG_WAVE_OVERLAP,
    KG_MATRIX_OVERLAP,
    KG_MEMORY_OVERLAP,
    KG_MODEL_CONSTANTS
} kg_model_constant;

typedef struct {
    double of[KG_MODEL_CONSTANTS];
} kg_model;

/* From bench/model_fit.c, on an H100. */
extern const kg_model kg_fitted_model;

/* Of one of the footprint's stages. */
kgen_status kg_model_stage_time(const kg_model *model, const kg_template *t,
                                const kg_target *target, const kg_settings *variant,
                                const kg_footprint *footprint, int index, double *microseconds);

/* Works on paper too, and better once the footprint is compiled. */
kgen_status kg_model_time(const kg_model *model, const kg_template *t, const kg_target *target,
                          const kg_settings *variant, const kg_footprint *footprint,
                          double *microseconds);
