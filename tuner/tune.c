#include "tuner/tune.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "tuner/search.h"
#include "tuner/timer.h"

enum {
    TRIAL_SAMPLES = 3,
    FINAL_ROUNDS = 5,
    FINAL_SAMPLES = 3,
    MAX_SEEDS = 2, /* the default, and what the databases choose now */
    MAX_FINALISTS = KG_SEARCH_LEADERS + MAX_SEEDS
};

/* The default gives way only to a gain above both this share and the spread of the times. */
#define LEAST_GAIN 0.005

typedef struct {
    const kg_campaign *campaign;
    const kg_template *t;
    const kg_target *target;
    const kg_settings *problem;
    bool is_tuning;
    kg_tally *tally;
    kg_arena arena;
    kg_search *search;
    kg_record_keys *keys;
    int planned;
    kg_point seeds[MAX_SEEDS];
    int seed_count;
    bool first_seed_is_default;
    bool seed_passed[MAX_SEEDS];
} run;

void kg_describe_attempt(const kg_template *t, const kg_device *device, const kg_attempt *attempt,
                         kg_record_keys *keys) {
    kg_record_keys_of(t, device, &attempt->variant, keys);
    kg_record *record = &keys->record;
    bool passed = attempt->outcome == KG_OUTCOME_OK;
    record->outcome = attempt->outcome;
    record->message = passed ? NULL : attempt->message;
    record->evidence = "measured";
    record->verified = !passed ? "none" : device->target.vendor == KG_VENDOR_CPU ? "cpu" : "device";
    record->time = attempt->time;
    if (kg_compiler_for(&device->target)->identify(&record->compiler) != KGEN_OK)
        record->compiler = "none"; /* it ran from a stored binary */
}

static kgen_status record_attempt(run *r, const kg_attempt *attempt, bool is_winner) {
    kg_describe_attempt(r->t, r->campaign->config->device, attempt, r->keys);
    r->keys->record.default_time_us = r->tally->default_time_us;
    return (is_winner ? kg_db_add_winner : kg_db_add_trial)(r->campaign->db, &r->keys->record);
}

static bool add_seed(run *r, const kg_settings *variant) {
    for (int slot = r->t->params.first; slot < r->t->params.end; slot++)
        if (r->problem->given[slot] && r->problem->slots[slot] != variant->slots[slot])
            return false;
    kg_point point = kg_point_of(r->t, variant);
    if (kg_search_claim(r->search, &point))
        r->seeds[r->seed_count++] = point;
    return true;
}

static kgen_status start_search(run *r) {
    const kg_crew_config *config = r->campaign->config;
    kg_space space;
    KG_NEW(&r->arena, r->keys, 1);
    KG_TRY(kg_space_build(&r->arena, r->t, r->target, r->problem, config->seed, &space));
    KG_TRY(kg_search_start(&r->arena, r->t, &space, config->seed, &r->search));

    kg_settings fallback = *r->problem;
    kg_choice choice;
    if (kg_variant_complete(r->t, r->target, &fallback) == KGEN_OK)
        r->first_seed_is_default = add_seed(r, &fallback);
    else if (space.count == 0)
        return kg_blame(KGEN_ERROR_INVALID, "no variant is legal; the default is not because");
    if (kg_choose(r->campaign->store, r->t, config->device, r->problem, &choice) == KGEN_OK)
        add_seed(r, &choice.variant);
    r->planned = kg_search_size(r->search);
    if (r->planned > r->campaign->max_trials)
        r->planned = r->campaign->max_trials;
    return KGEN_OK;
}

static kgen_status attempt_at(const run *r, const kg_point *point, kg_attempt *attempt) {
    attempt->outcome = KG_OUTCOME_OK;
    return kg_point_variant(r->t, r->target, r->problem, point, &attempt->variant);
}

static kgen_status fill_batch(run *r, kg_attempt *batch, int room, int *count) {
    for (*count = 0; *count < room && r->tally->trials + *count < r->planned; ++*count) {
        int number = r->tally->trials + *count;
        kg_point point;
        if (number < r->seed_count)
            point = r->seeds[number];
        else if (!kg_search_next(r->search, &point))
            break;
        KG_TRY(attempt_at(r, &point, &batch[*count]));
    }
    return KGEN_OK;
}

/* The runtime would pass over such a winner. */
static kgen_status reject_if_known_wrong(const run *r, kg_attempt *attempt) {
    const kg_campaign *c = r->campaign;
    bool is_wrong;
    KG_TRY(kg_is_known_wrong(c->store, r->t, c->config->device, &attempt->variant, &is_wrong));
    if (is_wrong) {
        attempt->outcome = KG_OUTCOME_WRONG;
        attempt->time = (kg_time){0};
        snprintf(attempt->message, sizeof attempt->message,
                 "it passed now, but gave wrong results in an earlier trial");
    }
    return KGEN_OK;
}

static kgen_status run_trial(run *r, kg_attempt *attempt) {
    const kg_campaign *c = r->campaign;
    KG_TRY(kg_crew_try(c->crew, attempt, true, r->is_tuning ? TRIAL_SAMPLES : 0));
    if (r->is_tuning && attempt->outcome == KG_OUTCOME_OK)
        KG_TRY(reject_if_known_wrong(r, attempt));
    bool passed = attempt->outcome == KG_OUTCOME_OK;
    if (r->tally->trials < r->seed_count)
        r->seed_passed[r->tally->trials] = passed;
    r->tally->trials++;
    r->tally->failures += !passed;
    if (r->is_tuning)
        KG_TRY(record_attempt(r, attempt, false));
    if (r->is_tuning && passed) {
        kg_point point = kg_point_of(r->t, &attempt->variant);
        kg_search_report(r->search, &point, attempt->time.median_us);
    }
    c->on_trial(c->context, attempt, r->tally->trials, r->planned);
    return KGEN_OK;
}

static bool has_time(const run *r) {
    return r->tally->trials < r->seed_count || r->tally->trials == 0 ||
           kg_now() < r->campaign->deadline;
}

/* Compiling and timing take turns, so that one never disturbs the other. The size of a batch is
 * fixed, so that the order of trials does not depend on the number of jobs. */
static kgen_status run_trials(run *r) {
    int room = r->target->vendor == KG_VENDOR_CPU ? 4 : 16, count = room;
    kg_attempt *batch;
    KG_NEW(&r->arena, batch, room);
    while (count == room && has_time(r)) {
        KG_TRY(fill_batch(r, batch, room, &count));
        KG_TRY(kg_crew_compile(r->campaign->crew, batch, count));
        for (int i = 0; i < count && has_time(r); i++)
            KG_TRY(run_trial(r, &batch[i]));
    }
    return KGEN_OK;
}

/* The seeds that passed come first. */
static kgen_status pick_finalists(const run *r, kg_attempt *finalists, int *count) {
    kg_point leaders[KG_SEARCH_LEADERS];
    int leader_count = kg_search_leaders(r->search, leaders);
    *count = 0;
    for (int i = 0; i < r->seed_count; i++)
        if (r->seed_passed[i])
            KG_TRY(attempt_at(r, &r->seeds[i], &finalists[(*count)++]));
    for (int i = 0; i < leader_count; i++) {
        bool is_seed = false;
        for (int s = 0; s < r->seed_count; s++)
            is_seed |= memcmp(&r->seeds[s], &leaders[i], sizeof leaders[i]) == 0;
        if (!is_seed)
            KG_TRY(attempt_at(r, &leaders[i], &finalists[(*count)++]));
    }
    return KGEN_OK;
}

/* In turn, so that drift in clocks or temperature falls on all alike. */
static kgen_status time_finalists(const run *r, kg_attempt *finalists, int count) {
    double times[MAX_FINALISTS][FINAL_ROUNDS];
    for (int round = 0; round < FINAL_ROUNDS; round++)
        for (int i = 0; i < count; i++) {
            KG_TRY(kg_crew_try(r->campaign->crew, &finalists[i], false, FINAL_SAMPLES));
            times[i][round] = finalists[i].time.median_us;
        }
    for (int i = 0; i < count; i++) {
        finalists[i].time = kg_summarise(times[i], FINAL_ROUNDS);
        finalists[i].time.samples = FINAL_ROUNDS * FINAL_SAMPLES;
    }
    return KGEN_OK;
}

static bool is_clear_gain(const kg_time *from, const kg_time *to) {
    double noise = fmax(LEAST_GAIN * from->median_us, fmax(from->spread_us, to->spread_us));
    return from->median_us - to->median_us > noise;
}

static kgen_status hold_final(run *r) {
    kg_attempt *finalists, *winner = NULL;
    int count;
    KG_NEW(&r->arena, finalists, MAX_FINALISTS);
    KG_TRY(pick_finalists(r, finalists, &count));
    KG_TRY(time_finalists(r, finalists, count));
    for (kg_attempt *f = finalists; f < finalists + count; f++)
        if (f->outcome == KG_OUTCOME_OK && (!winner || f->time.median_us < winner->time.median_us))
            winner = f;
    if (winner && r->first_seed_is_default && r->seed_passed[0] &&
        finalists[0].outcome == KG_OUTCOME_OK) {
        r->tally->default_time_us = finalists[0].time.median_us;
        if (!is_clear_gain(&finalists[0].time, &winner->time))
            winner = &finalists[0];
    }
    for (kg_attempt *f = finalists; f < finalists + count; f++)
        KG_TRY(record_attempt(r, f, f == winner));
    r->tally->has_winner = winner != NULL;
    if (winner)
        r->tally->winner = *winner;
    return KGEN_OK;
}

static kgen_status run_all(run *r) {
    KG_TRY(start_search(r));
    KG_TRY(kg_crew_take_problem(r->campaign->crew, r->problem));
    KG_TRY(run_trials(r));
    return r->is_tuning ? hold_final(r) : KGEN_OK;
}

static kgen_status run_problem(const kg_campaign *campaign, const kg_settings *problem,
                               bool is_tuning, kg_tally *tally) {
    run r = {campaign, campaign->config->t, &campaign->config->device->target,
             problem,  is_tuning,           .tally = tally};
    *tally = (kg_tally){0};
    kgen_status status = run_all(&r);
    kg_arena_free(&r.arena);
    return status;
}

kgen_status kg_tune(const kg_campaign *campaign, const kg_settings *problem, kg_tally *tally) {
    return run_problem(campaign, problem, true, tally);
}

kgen_status kg_check(const kg_campaign *campaign, const kg_settings *problem, kg_tally *tally) {
    return run_problem(campaign, problem, false, tally);
}
