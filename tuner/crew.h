/* The workers for one template on one device: several that compile and one that runs variants.
 * Whatever a variant does, it ends as an outcome. A status reports only the crew's own troubles. */
#pragma once

#include "tuner/pool.h"

typedef struct {
    const char *template_name;
    const kg_template *t;
    const char *device_name; /* NULL for the default */
    const kg_device *device; /* only its facts are read */
    const char *database;
    const char *input, *expected; /* files of the user's own tensors, or NULL */
    int jobs;
    double timeout; /* seconds for one variant's runs; 0 leaves it to the crew */
    uint64_t seed;
    bool will_time;
} kg_crew_config;

typedef struct {
    kg_pool pool; /* it keeps working during every call below */
    kg_worker_setup setup;
    double timeout;
    double quickest; /* seconds to verify one of this problem's variants; 0 until one passes */
    kg_request problem;
    kg_process runner;
    bool is_runner_busy;
} kg_crew;

/* Its workers end with the thread that made them. */
kgen_status kg_crew_open(const kg_crew_config *config, kg_crew **out);
void kg_crew_close(kg_crew *crew);

/* Later attempts are variants of this problem. */
kgen_status kg_crew_take_problem(kg_crew *crew, const kg_settings *problem);

/* Compiles them in parallel, and sets each outcome. */
kgen_status kg_crew_compile(kg_crew *crew, kg_attempt *attempts, int count);

/* Verifies it if asked, then takes `samples` times. Leaves alone one that has already failed. */
kgen_status kg_crew_try(kg_crew *crew, kg_attempt *attempt, bool verify, int samples);
