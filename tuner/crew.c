#include "tuner/crew.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/process.h"

/* For compiling, and for starting up and running a slow reference. */
#define PATIENCE_SECONDS 600.0
#define FAREWELL_SECONDS 5.0

struct kg_crew {
    kg_worker_setup running, compiling;
    int jobs;
    double timeout;
    kg_request problem;
    kg_process runner, compilers[KG_MAX_JOBS];
};

kgen_status kg_crew_open(const kg_crew_config *config, kg_crew **out) {
    kg_crew *crew;
    KG_KEEP(crew, calloc(1, sizeof *crew));
    kg_worker_setup *setup = &crew->compiling;
    snprintf(setup->template_name, sizeof setup->template_name, "%s", config->template_name);
    snprintf(setup->database, sizeof setup->database, "%s", config->database);
    snprintf(setup->input, sizeof setup->input, "%s", config->input ? config->input : "");
    snprintf(setup->expected, sizeof setup->expected, "%s",
             config->expected ? config->expected : "");
    setup->template_hash = config->t->hash;
    setup->target = config->device->target;
    setup->seed = config->seed;
    setup->will_time = config->will_time;
    crew->running = *setup;
    snprintf(crew->running.device, sizeof crew->running.device, "%s",
             config->device_name ? config->device_name : setup->target.arch);
    crew->jobs = config->jobs;
    crew->timeout = config->timeout;
    *out = crew;
    return KGEN_OK;
}

void kg_crew_close(kg_crew *crew) {
    if (!crew)
        return;
    kg_process_stop(&crew->runner, FAREWELL_SECONDS);
    for (int i = 0; i < crew->jobs; i++)
        kg_process_stop(&crew->compilers[i], FAREWELL_SECONDS);
    free(crew);
}

static kgen_status expect_success(kg_process *process) {
    kg_reply reply;
    kg_process_receive(process, PATIENCE_SECONDS, &reply);
    return reply.status == KGEN_OK ? KGEN_OK : kg_fail(reply.status, "%s", reply.message);
}

static kgen_status start_if_needed(kg_process *process, const kg_worker_setup *setup) {
    if (process->id != 0)
        return KGEN_OK;
    KG_TRY(kg_process_start(process, setup));
    return expect_success(process);
}

static kgen_status brief_runner(kg_crew *crew) {
    KG_TRY(start_if_needed(&crew->runner, &crew->running));
    kg_process_send(&crew->runner, &crew->problem);
    kgen_status status = expect_success(&crew->runner);
    if (status != KGEN_OK && crew->runner.id == 0) /* it died, so it could not say where */
        return kg_blame(status, "making the test data or running the reference");
    return status;
}

kgen_status kg_crew_take_problem(kg_crew *crew, const kg_settings *problem) {
    crew->problem = (kg_request){KG_REQUEST_PROBLEM, .settings = *problem};
    return brief_runner(crew);
}

/* `broken` is the outcome of a device's failure or a worker's death. */
static kgen_status conclude(kg_process *process, double seconds, kg_trial_outcome broken,
                            kg_attempt *attempt) {
    kg_reply reply;
    kg_ending ending = kg_process_receive(process, seconds, &reply);
    if (reply.status == KGEN_OK)
        attempt->outcome = KG_OUTCOME_OK;
    else if (reply.status == KGEN_ERROR_COMPILE)
        attempt->outcome = KG_OUTCOME_COMPILE;
    else if (reply.status == KGEN_ERROR_WRONG)
        attempt->outcome = KG_OUTCOME_WRONG;
    else if (reply.status == KGEN_ERROR_DEVICE || reply.status == KGEN_ERROR_SYSTEM)
        attempt->outcome = ending == KG_TIMED_OUT ? KG_OUTCOME_TIMEOUT : broken;
    else
        return kg_fail(reply.status, "%s", reply.message);
    attempt->time = reply.status == KGEN_OK ? reply.time : (kg_time){0};
    memcpy(attempt->message, reply.message, sizeof reply.message);
    return KGEN_OK;
}

kgen_status kg_crew_compile(kg_crew *crew, kg_attempt *attempts, int count) {
    struct pollfd sockets[KG_MAX_JOBS];
    kg_attempt *busy_with[KG_MAX_JOBS] = {NULL};
    for (int sent = 0, done = 0; done < count;) {
        for (int job = 0; job < crew->jobs; job++) {
            kg_process *compiler = &crew->compilers[job];
            if (!busy_with[job] && sent < count) {
                busy_with[job] = &attempts[sent++];
                KG_TRY(start_if_needed(compiler, &crew->compiling));
                kg_process_send(compiler, &(kg_request){KG_REQUEST_COMPILE,
                                                        .settings = busy_with[job]->variant});
            }
            sockets[job] = (struct pollfd){busy_with[job] ? compiler->socket : -1, POLLIN, 0};
        }
        bool all_are_stuck = poll(sockets, (nfds_t)crew->jobs, (int)(PATIENCE_SECONDS * 1e3)) == 0;
        for (int job = 0; job < crew->jobs; job++) {
            if (!busy_with[job] || !(sockets[job].revents || all_are_stuck))
                continue;
            KG_TRY(conclude(&crew->compilers[job], 1, KG_OUTCOME_COMPILE, busy_with[job]));
            busy_with[job] = NULL;
            done++;
        }
    }
    return KGEN_OK;
}

kgen_status kg_crew_try(kg_crew *crew, kg_attempt *attempt, bool verify, int samples) {
    if (attempt->outcome != KG_OUTCOME_OK)
        return KGEN_OK;
    if (crew->runner.id == 0)
        KG_TRY(brief_runner(crew));
    kg_request request = {KG_REQUEST_TRY, attempt->variant, verify, samples, ""};
    if (attempt->binaries_by)
        snprintf(request.binaries_by, sizeof request.binaries_by, "%s", attempt->binaries_by);
    kg_process_send(&crew->runner, &request);
    KG_TRY(conclude(&crew->runner, crew->timeout, KG_OUTCOME_CRASH, attempt));
    if (attempt->outcome != KG_OUTCOME_OK)
        kg_process_stop(&crew->runner, 0);
    return KGEN_OK;
}
