/* Tuning and checking one problem. Params that the problem has given stay fixed. */
#pragma once

#include "runtime/choice.h"
#include "tuner/crew.h"

typedef struct {
    const kg_crew_config *config;
    kg_crew *crew;
    kgen_store *store;
    kg_db *db;
    double deadline; /* on kg_now's clock. The first variant is tried even if it has passed. */
    int max_trials;
    void (*on_trial)(void *context, const kg_attempt *attempt, int done, int planned);
    void *context;
} kg_campaign;

typedef struct {
    int trials, failures;
    bool has_winner;
    kg_attempt winner;
    double default_time_us; /* 0 if the default failed or was excluded */
} kg_tally;

/* Verifies and times variants, records each, times the best again in turn, and records a winner. */
kgen_status kg_tune(const kg_campaign *campaign, const kg_settings *problem, kg_tally *tally);

/* Verifies the default, the databases' choice and a spread of others. Records nothing. */
kgen_status kg_check(const kg_campaign *campaign, const kg_settings *problem, kg_tally *tally);

/* The record of an attempt that ran on this device. It points into `attempt` too. */
void kg_describe_attempt(const kg_template *t, const kg_device *device, const kg_attempt *attempt,
                         kg_record_keys *keys);
