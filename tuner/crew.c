#include "tuner/crew.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* A kill from outside says nothing of the variant, unless it comes again. */
enum { ROUNDS = 2 };

/* Hangs must not eat the budget. A variant this much slower than another could not win anyway. */
#define LEAST_TIMEOUT_SECONDS 5.0
#define MOST_TIMEOUT_SECONDS 30.0
#define HOPELESSLY_SLOWER 50

#define COPY_TEXT(field, text) snprintf(field, sizeof(field), "%s", (text) ? (text) : "")

kgen_status kg_crew_open(const kg_crew_config *config, kg_crew **out) {
    kg_worker_setup setup = {.template_hash = config->t->hash,
                             .target = config->device->target,
                             .seed = config->seed,
                             .jobs = config->jobs,
                             .will_time = config->will_time};
    COPY_TEXT(setup.template_name, config->template_name);
    COPY_TEXT(setup.database, config->database);
    COPY_TEXT(setup.input, config->input);
    COPY_TEXT(setup.expected, config->expected);
    KG_TRY(kg_make_scratch_folder(setup.scratch));
    kg_crew *crew = malloc(sizeof *crew);
    if (!crew) {
        kg_remove_folder(setup.scratch);
        return kg_no_memory();
    }
    *crew = (kg_crew){.pool = {config->t, setup, .size = config->jobs},
                      .setup = setup,
                      .timeout = config->timeout};
    COPY_TEXT(crew->setup.device, config->device_name ? config->device_name : setup.target.arch);
    *out = crew;
    return KGEN_OK;
}

void kg_crew_close(kg_crew *crew) {
    if (!crew)
        return;
    (crew->is_runner_busy ? kg_process_kill : kg_process_dismiss)(&crew->runner);
    kg_pool_close(&crew->pool);
    kg_process_stop(&crew->runner, KG_FAREWELL_SECONDS);
    kg_remove_folder(crew->setup.scratch);
    free(crew);
}

static kgen_status await_reply(kg_crew *crew, double seconds, kg_reply *reply, kg_ending *ending) {
    double deadline = kg_now() + seconds;
    bool has_news = false;
    do
        KG_TRY(kg_pool_work(&crew->pool, &crew->runner, &has_news));
    while (!has_news && kg_now() < deadline);
    *ending = has_news ? kg_process_receive(&crew->runner, reply)
                       : kg_process_give_up(&crew->runner, seconds, reply);
    return KGEN_OK;
}

static kgen_status ask_runner(kg_crew *crew, const kg_request *request, double seconds,
                              kg_reply *reply, kg_ending *ending) {
    KG_TRY(kg_process_send(&crew->runner, &crew->setup, request));
    crew->is_runner_busy = true;
    KG_TRY(await_reply(crew, INFINITY, reply, ending));
    if (*ending == KG_REPLIED && reply->status != KGEN_OK) /* it never got to the device */
        return kg_fail(reply->status, "%s", reply->message);
    if (*ending == KG_REPLIED)
        KG_TRY(await_reply(crew, seconds, reply, ending));
    crew->is_runner_busy = false;
    return KGEN_OK;
}

static kgen_status brief_runner(kg_crew *crew) {
    kg_reply reply;
    kg_ending ending = KG_KILLED;
    for (int round = 0; round < ROUNDS && ending == KG_KILLED; round++)
        KG_TRY(ask_runner(crew, &crew->problem, KG_PATIENCE_SECONDS, &reply, &ending));
    if (reply.status == KGEN_OK)
        return KGEN_OK;
    kg_set_message("%s", reply.message);
    if (ending != KG_REPLIED) /* so it could not say where */
        return kg_blame(reply.status, "making the test data or running the reference");
    return reply.status;
}

kgen_status kg_crew_take_problem(kg_crew *crew, const kg_settings *problem) {
    crew->problem = (kg_request){KG_REQUEST_PROBLEM, .settings = *problem};
    crew->quickest = 0;
    return brief_runner(crew);
}

kgen_status kg_crew_compile(kg_crew *crew, kg_attempt *attempts, int count) {
    for (int i = 0; i < count; i++)
        KG_TRY(kg_pool_submit(&crew->pool, &attempts[i]));
    for (int i = 0; i < count; i++)
        while (!kg_pool_collect(&attempts[i]))
            KG_TRY(kg_pool_work(&crew->pool, NULL, NULL));
    return KGEN_OK;
}

static kgen_status conclude(const kg_reply *reply, kg_ending ending, kg_attempt *attempt) {
    kg_trial_outcome outcome;
    switch (reply->status) {
    case KGEN_OK:
        attempt->time = reply->time;
        return KGEN_OK;
    case KGEN_ERROR_COMPILE:
        outcome = KG_OUTCOME_COMPILE;
        break;
    case KGEN_ERROR_WRONG:
        outcome = KG_OUTCOME_WRONG;
        break;
    case KGEN_ERROR_SYSTEM: /* no memory for its workspace */
        outcome = KG_OUTCOME_UNFIT;
        break;
    case KGEN_ERROR_DEVICE:
        outcome = ending == KG_TIMED_OUT ? KG_OUTCOME_TIMEOUT : KG_OUTCOME_CRASH;
        break;
    default:
        return kg_fail(reply->status, "%s", reply->message);
    }
    kg_attempt_fail(attempt, outcome, "%s", reply->message);
    return KGEN_OK;
}

static double timeout_for(const kg_crew *crew, const kg_request *request) {
    if (crew->timeout > 0)
        return crew->timeout;
    if (crew->quickest == 0 || !request->verify || request->samples == 0)
        return MOST_TIMEOUT_SECONDS;
    double seconds = ceil(HOPELESSLY_SLOWER * crew->quickest);
    return fmin(MOST_TIMEOUT_SECONDS, fmax(LEAST_TIMEOUT_SECONDS, seconds));
}

kgen_status kg_crew_try(kg_crew *crew, kg_attempt *attempt, bool verify, int samples) {
    if (attempt->outcome != KG_OUTCOME_OK)
        return KGEN_OK;
    kg_request request = {KG_REQUEST_TRY, attempt->variant, .verify = verify, .samples = samples};
    COPY_TEXT(request.binaries_by, attempt->binaries_by);
    kg_reply reply;
    kg_ending ending = KG_KILLED;
    for (int round = 0; round < ROUNDS && ending == KG_KILLED; round++) {
        if (crew->runner.id == 0)
            KG_TRY(brief_runner(crew));
        double start = kg_now();
        KG_TRY(ask_runner(crew, &request, timeout_for(crew, &request), &reply, &ending));
        double seconds = kg_now() - start;
        if (verify && reply.status == KGEN_OK && (crew->quickest == 0 || seconds < crew->quickest))
            crew->quickest = seconds;
    }
    if (reply.status != KGEN_OK)
        kg_process_stop(&crew->runner, 0);
    return conclude(&reply, ending, attempt);
}
