/* One variant's way through compiling, verifying and timing, and its record. */
#pragma once

#include "runtime/choice.h"
#include "tuner/footprint.h"

typedef struct {
    kg_settings variant;
    const char *binaries_by; /* a compiler whose stored binaries are to run, or NULL */
    const char *inputs;      /* as in a record */
    kg_trial_outcome outcome;
    kg_time time;
    struct kg_job *jobs[KG_MAX_STAGES]; /* while it is being compiled */
    kg_hash behaviour;                  /* once it is inspected */
    bool passed_on_cpu;                 /* in place of a device that is absent */
    char message[KG_MESSAGE_BYTES];
    char resources[KG_MAX_STAGES * 384]; /* JSON, or "" */
} kg_attempt;

KG_PRINTF(3)
void kg_attempt_fail(kg_attempt *attempt, kg_trial_outcome outcome, const char *format, ...);

/* Reads the binaries of one that has compiled, and fails it if a block cannot fit the GPU. The
 * footprint keeps only its figures. */
kgen_status kg_attempt_inspect(kgen_store *store, const kg_template *t, const kg_target *target,
                               kg_attempt *attempt, kg_footprint *footprint);

/* Fails it if a database knows it to be wrong, since the runtime would pass over such a winner. */
kgen_status kg_attempt_recall(kgen_store *store, const kg_template *t, const kg_device *device,
                              kg_attempt *attempt);

/* The record points into `attempt` too. */
void kg_describe_attempt(const kg_template *t, const kg_device *device, const kg_attempt *attempt,
                         kg_record_keys *keys);
