#include "tuner/tune.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "tuner/search.h"
#include "tuner/timer.h"

enum {
    TRIAL_SAMPLES = 3,
    FINAL_ROUNDS = 5,
    FINAL_SAMPLES = 3,
    ESTIMATED_SEEDS = 3,
    MAX_SEEDS = ESTIMATED_SEEDS + 1,
    MAX_FINALISTS = KG_SEARCH_LEADERS + MAX_SEEDS + 1,
    NONE = -1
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
    kg_footprint *footprint;
    int planned;
    kg_point seeds[MAX_SEEDS];
    int seed_count;
    int choice_seed, default_seed;
    bool seed_passed[MAX_SEEDS];
    bool has_incumbent; /* the choice won this very problem, but lacks the fixed params */
    kg_choice choice;
} run;

kgen_status kg_campaign_record(const kg_campaign *c, const kg_attempt *attempt,
                               double default_time_us, bool is_winner) {
    kg_record_keys keys;
    kg_describe_attempt(c->config->t, c->config->device, attempt, &keys);
    keys.record.default_time_us = default_time_us;
    return (is_winner ? kg_db_add_winner : kg_db_add_trial)(c->db, &keys.record);
}

static bool has_fixed_params(const run *r, const kg_settings *variant) {
    for (int slot = r->t->params.first; slot < r->t->params.end; slot++)
        if (r->problem->given[slot] && r->problem->slots[slot] != variant->slots[slot])
            return false;
    return true;
}

/* Gives the variant's place among the seeds, or NONE. */
static int add_seed(run *r, const kg_settings *variant) {
    kg_point point = kg_point_of(r->t, variant);
    if (!has_fixed_params(r, variant))
        return NONE;
    if (kg_search_claim(r->search, &point))
        r->seeds[r->seed_count++] = point;
    int place = 0;
    while (memcmp(&r->seeds[place], &point, sizeof point) != 0)
        place++;
    return place;
}

static kgen_status seed_estimate(void *context, const kg_record *trial) {
    run *r = context;
    kg_settings variant;
    if (r->seed_count < ESTIMATED_SEEDS && trial->outcome == KG_OUTCOME_OK &&
        strcmp(trial->evidence, "estimated") == 0 &&
        kg_variant_parse(r->t, r->target, r->problem, trial->params_text, &variant) == KGEN_OK)
        add_seed(r, &variant);
    return KGEN_OK;
}

/* What the databases choose now, the best of any estimates that it rests on, and the default. */
static kgen_status start_search(run *r) {
    const kg_campaign *c = r->campaign;
    KG_NEW(&r->arena, r->footprint, 1);
    kg_search_request request = {r->t,          r->target,   r->problem, c->config->seed,
                                 c->max_trials, r->is_tuning};
    KG_TRY(kg_search_open(&r->arena, &request, &r->search));
    int size = kg_search_size(r->search);
    const kg_choice *choice = &r->choice;
    bool has_choice =
        kg_choose(c->store, r->t, c->config->device, r->problem, &r->choice) == KGEN_OK &&
        choice->how != KG_CHOSEN_DEFAULT;
    r->choice_seed = has_choice ? add_seed(r, &choice->variant) : NONE;
    r->has_incumbent = has_choice && r->choice_seed == NONE && choice->how == KG_CHOSEN_EXACT &&
                       !choice->is_estimate;
    if (has_choice && choice->is_estimate && r->is_tuning) {
        kg_record_keys keys;
        kg_record_keys_of(r->t, c->config->device, &choice->variant, &keys);
        KG_TRY(kg_db_each_trial(c->db, &keys.record, seed_estimate, r));
    }

    kg_settings fallback = *r->problem;
    bool has_default = kg_variant_complete(r->t, r->target, &fallback) == KGEN_OK;
    if (!has_default && size == 0)
        return kg_blame(KGEN_ERROR_INVALID, "no variant is legal; the default is not because");
    r->default_seed = has_default ? add_seed(r, &fallback) : NONE;
    r->planned = kg_search_size(r->search);
    if (r->planned > c->max_trials)
        r->planned = c->max_trials;
    return KGEN_OK;
}

static kgen_status attempt_at(const run *r, const kg_point *point, kg_attempt *attempt) {
    *attempt = (kg_attempt){0};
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
        if (r->campaign->binaries_by)
            batch[*count].binaries_by = r->campaign->binaries_by;
        else if (!r->is_tuning && number == r->choice_seed)
            batch[*count].binaries_by = r->choice.timed_with;
    }
    return KGEN_OK;
}

static kgen_status run_trial(run *r, kg_attempt *attempt) {
    const kg_campaign *c = r->campaign;
    KG_TRY(kg_attempt_inspect(c->store, r->t, r->target, attempt, r->footprint));
    KG_TRY(kg_crew_try(c->crew, attempt, true, r->is_tuning ? TRIAL_SAMPLES : 0));
    if (r->is_tuning)
        KG_TRY(kg_attempt_recall(c->store, r->t, c->config->device, attempt));
    bool passed = attempt->outcome == KG_OUTCOME_OK;
    if (r->tally->trials < r->seed_count)
        r->seed_passed[r->tally->trials] = passed;
    r->tally->trials++;
    r->tally->failures += !passed;
    if (r->is_tuning || attempt->outcome == KG_OUTCOME_WRONG)
        KG_TRY(kg_campaign_record(c, attempt, 0, false));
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

static kgen_status pick_finalists(const run *r, kg_attempt *finalists, int *count,
                                  kg_attempt **fallback) {
    kg_point leaders[KG_SEARCH_LEADERS];
    int leader_count = kg_search_leaders(r->search, leaders);
    for (int i = 0; i < r->seed_count; i++) {
        if (!r->seed_passed[i])
            continue;
        if (i == r->default_seed)
            *fallback = &finalists[*count];
        KG_TRY(attempt_at(r, &r->seeds[i], &finalists[(*count)++]));
    }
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

static bool has_passed(const kg_attempt *attempt) {
    return attempt && attempt->outcome == KG_OUTCOME_OK;
}

/* Trying out a few params must not cost a faster winner its place. */
static kgen_status enter_incumbent(const run *r, kg_attempt *incumbent) {
    *incumbent = (kg_attempt){.variant = r->choice.variant};
    KG_TRY(kg_crew_compile(r->campaign->crew, incumbent, 1));
    return kg_crew_try(r->campaign->crew, incumbent, true, 0);
}

static kgen_status hold_final(run *r) {
    const kg_campaign *c = r->campaign;
    kg_tally *tally = r->tally;
    kg_attempt *finalists, *winner = NULL, *fallback = NULL, *incumbent = NULL;
    int count = 0;
    KG_NEW(&r->arena, finalists, MAX_FINALISTS);
    KG_TRY(pick_finalists(r, finalists, &count, &fallback));
    if (r->has_incumbent)
        KG_TRY(enter_incumbent(r, incumbent = &finalists[count++]));
    for (int i = 0; i < count; i++)
        KG_TRY(kg_attempt_inspect(c->store, r->t, r->target, &finalists[i], r->footprint));
    KG_TRY(time_finalists(r, finalists, count));

    for (kg_attempt *f = finalists; f < finalists + count; f++)
        if (f != incumbent && has_passed(f) &&
            (!winner || f->time.median_us < winner->time.median_us))
            winner = f;
    if (winner && has_passed(fallback)) {
        tally->default_time_us = fallback->time.median_us;
        winner = is_clear_gain(&fallback->time, &winner->time) ? winner : fallback;
    }
    tally->has_winner = winner != NULL;
    if (winner)
        tally->winner = *winner;
    tally->kept_earlier =
        winner && has_passed(incumbent) && !is_clear_gain(&incumbent->time, &winner->time);
    for (kg_attempt *f = finalists; f < finalists + count; f++)
        KG_TRY(
            kg_campaign_record(c, f, tally->default_time_us, f == winner && !tally->kept_earlier));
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
