/* Tuning and checking one problem. Params that the problem has given stay fixed. */
#pragma once

#include "tuner/stand_in.h"

typedef struct {
    const kg_crew_config *config;
    kg_crew *crew;
    kg_stand_in *stand_in; /* for an absent device */
    kgen_store *store;
    kg_db *db;
    double deadline; /* on kg_now's clock. The default and the choice are tried even after it. */
    int max_trials;  /* earlier runs' count too */
    bool is_fresh;   /* earlier runs' times, crashes and hangs are not taken over */
    const char *binaries_by; /* when checking a stored winner, its compiler; else NULL */
    void (*on_trial)(void *context, const kg_attempt *attempt, bool is_reused, int done,
                     int planned);
    void *context;
} kg_campaign;

typedef struct {
    int trials, failures, reused;
    bool has_winner;
    bool had_no_time; /* for any but the variants that are always tried */
    kg_attempt winner;
    int winner_spill_bytes; /* of an estimate */
    bool kept_earlier; /* a stored winner stays: it is measured, or as fast with other params */
    double default_time_us; /* 0 if the default failed or was excluded */
} kg_tally;

/* Verifies and times variants, records each, times the best again in turn, and records a winner. */
kgen_status kg_tune(const kg_campaign *campaign, const kg_settings *problem, kg_tally *tally);

/* Verifies the databases' choice, with the binary that a host app would load, the default, and a
 * spread of others. Records only a wrong result. */
kgen_status kg_check(const kg_campaign *campaign, const kg_settings *problem, kg_tally *tally);

typedef struct {
    kg_settings problem; /* with every param given */
    char compiler[KG_IDENTITY_BYTES];
    kg_hash code;
} kg_stored_winner;

/* For checking: the database's winners for the device, one for each binary, on small problems. */
kgen_status kg_shrink_winners(kg_arena *arena, kg_db *db, const kg_template *t,
                              const kg_device *device, kg_stored_winner **winners, int *count);

/* For an absent device: ranks variants by the cost model, and records an estimated winner. */
kgen_status kg_estimate(const kg_campaign *campaign, const kg_settings *problem, kg_tally *tally);

kgen_status kg_campaign_record(const kg_campaign *campaign, const kg_attempt *attempt,
                               double default_time_us, bool is_winner);
