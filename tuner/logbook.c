#include "tuner/logbook.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "tuner/given.h"

static const kg_template *template_of(const kg_logbook *book) {
    return book->campaign->config->t;
}

static const kg_device *device_of(const kg_logbook *book) {
    return book->campaign->config->device;
}

bool kg_has_fixed_params(const kg_template *t, const kg_settings *problem,
                         const kg_settings *variant) {
    for (int slot = t->params.first; slot < t->params.end; slot++)
        if (problem->given[slot] && problem->slots[slot] != variant->slots[slot])
            return false;
    return true;
}

static kgen_status attempt_of(const kg_logbook *book, const kg_trial *trial, kg_attempt *attempt) {
    *attempt = (kg_attempt){.inputs = book->inputs.hex, .outcome = trial->outcome};
    if (trial->outcome == KG_OUTCOME_OK)
        attempt->time = trial->entrant.time;
    snprintf(attempt->message, sizeof attempt->message, "%s", trial->message ? trial->message : "");
    snprintf(attempt->resources, sizeof attempt->resources, "%s",
             trial->resources ? trial->resources : "");
    return kg_point_variant(template_of(book), &device_of(book)->target, book->problem,
                            &trial->point, &attempt->variant);
}

static kgen_status append(kg_logbook *book, kg_point point, kg_trial **trial) {
    KG_NEW(book->arena, *trial, 1);
    (*trial)->point = point;
    *(book->last ? &book->last->next : &book->first) = *trial;
    book->last = *trial;
    return KGEN_OK;
}

static kgen_status add_trial(kg_logbook *book, const kg_settings *variant, kg_trial **trial) {
    KG_TRY(append(book, kg_point_of(template_of(book), variant), trial));
    (*trial)->is_news = true;
    book->count++;
    return KGEN_OK;
}

static kgen_status set_outcome(kg_logbook *book, kg_trial *trial, kg_trial_outcome outcome,
                               const char *message) {
    trial->outcome = outcome;
    if (outcome != KG_OUTCOME_OK)
        trial->entrant.score = INFINITY;
    KG_KEEP(trial->message, kg_arena_format(book->arena, "%s", message ? message : ""));
    return KGEN_OK;
}

/* Until a variant passes on the user's own tensors or scalars, it may be they that are at fault. */
static bool is_to_record(const kg_logbook *book, const kg_trial *trial) {
    if (trial->outcome != KG_OUTCOME_WRONG && trial->outcome != KG_OUTCOME_CRASH)
        return book->is_tuning;
    return book->has_passed || !book->has_unusual_inputs;
}

static kgen_status publish(kg_logbook *book) {
    const kg_campaign *c = book->campaign;
    for (kg_trial *trial = book->first; trial; trial = trial->next) {
        bool is_due = trial->is_unrecorded && is_to_record(book, trial);
        kg_attempt attempt;
        if (is_due || trial->is_news)
            KG_TRY(attempt_of(book, trial, &attempt));
        if (is_due)
            KG_TRY(kg_campaign_record(c, &attempt, 0, false));
        if (trial->is_news)
            c->on_trial(c->context, &attempt, trial->is_reused, book->count, book->planned);
        trial->is_unrecorded &= !is_due;
        trial->is_news = false;
    }
    return KGEN_OK;
}

static kgen_status inspect(kg_logbook *book, kg_trial *trial, kg_attempt *attempt) {
    KG_TRY(kg_attempt_inspect(book->campaign->store, template_of(book), &device_of(book)->target,
                              attempt, book->footprint));
    trial->behaviour = attempt->behaviour;
    KG_KEEP(trial->resources, kg_arena_format(book->arena, "%s", attempt->resources));
    return KGEN_OK;
}

static kgen_status run(kg_logbook *book, kg_trial *trial, kg_attempt *attempt, int samples) {
    KG_TRY(kg_crew_try(book->campaign->crew, attempt, !trial->is_verified, samples));
    trial->entrant.time = attempt->time;
    trial->is_verified = true;
    if (attempt->outcome == KG_OUTCOME_OK) {
        trial->message = NULL;
        book->has_passed = true;
        return KGEN_OK;
    }
    trial->is_news = trial->is_unrecorded = true;
    trial->is_reused = false;
    return set_outcome(book, trial, attempt->outcome, attempt->message);
}

/* One from an earlier run proves itself again before it is timed. */
static kgen_status measure(void *context, kg_entrant *entrant, int samples) {
    kg_logbook *book = context;
    kg_trial *trial = (kg_trial *)entrant;
    kg_attempt attempt;
    KG_TRY(attempt_of(book, trial, &attempt));
    if (!*trial->behaviour.hex) {
        KG_TRY(
            kg_attempt_recall(book->campaign->store, template_of(book), device_of(book), &attempt));
        KG_TRY(kg_crew_compile(book->campaign->crew, &attempt, attempt.outcome == KG_OUTCOME_OK));
        KG_TRY(inspect(book, trial, &attempt));
    }
    bool is_usual = trial->is_verified && samples == KG_RACE_SAMPLES;
    double start = kg_now();
    KG_TRY(run(book, trial, &attempt, samples));
    if (is_usual && trial->outcome == KG_OUTCOME_OK)
        book->measuring_seconds = kg_now() - start;
    return KGEN_OK;
}

kgen_status kg_logbook_open(kg_logbook *book) {
    const kg_crew_config *config = book->campaign->config;
    const kg_template *t = config->t;
    book->race = (kg_race){measure, .context = book};
    book->has_unusual_inputs = config->input != NULL;
    KG_NEW(book->arena, book->footprint, 1);
    for (int i = 0; i < t->scalar_count; i++)
        if (!isnan(book->problem->scalars[i]) &&
            book->problem->scalars[i] != t->scalars[i].fallback) {
            book->has_unusual_inputs |= !isnan(t->scalars[i].fallback) || t->scalars[i].base;
            kg_hash_add_text(&book->inputs, t->scalars[i].name);
            kg_hash_add(&book->inputs, &book->problem->scalars[i], sizeof(double));
        }
    return kg_given_check(t, book->problem, config->input, config->expected, &book->inputs);
}

static void admit(kg_logbook *book, kg_trial *trial) {
    kg_race_admit(&book->race, &trial->entrant);
    trial->is_in_race = true;
}

static bool still_holds(const kg_logbook *book, const kg_record *record) {
    const kg_slots params = template_of(book)->params;
    bool fixes_params =
        memchr(&book->problem->given[params.first], true, (size_t)(params.end - params.first));
    if (record->outcome == KG_OUTCOME_OK) /* a twin, whose original may now be left out */
        return record->time.samples > 0 || !fixes_params;
    if (record->outcome == KG_OUTCOME_TIMEOUT)
        return book->campaign->config->timeout <= kg_seconds_allowed(record->message);
    return record->outcome != KG_OUTCOME_UNFIT; /* that can depend on who else holds memory */
}

static kgen_status reuse(void *context, const kg_record *record) {
    kg_logbook *book = context;
    kg_settings variant;
    kg_trial *trial;
    if (!still_holds(book, record) ||
        kg_variant_parse(template_of(book), &device_of(book)->target, book->problem,
                         record->params_text, &variant) != KGEN_OK ||
        !kg_has_fixed_params(template_of(book), book->problem, &variant))
        return KGEN_OK;
    KG_TRY(add_trial(book, &variant, &trial));
    trial->is_reused = true;
    trial->entrant = (kg_entrant){record->time, .score = record->time.median_us};
    book->has_passed |= record->outcome == KG_OUTCOME_OK;
    if (record->outcome == KG_OUTCOME_OK && record->time.samples > 0)
        admit(book, trial);
    return set_outcome(book, trial, record->outcome, record->message);
}

kgen_status kg_logbook_resume(kg_logbook *book) {
    kg_record_keys keys;
    kg_describe_attempt(template_of(book), device_of(book),
                        &(kg_attempt){*book->problem, .inputs = book->inputs.hex}, &keys);
    KG_TRY(kg_db_each_earlier_trial(book->campaign->db, &keys.record, reuse, book));
    return publish(book);
}

kgen_status kg_logbook_rule_out(kg_logbook *book, const kg_settings *variant, bool is_optional,
                                kg_trial **trial) {
    const kg_campaign *c = book->campaign;
    kg_attempt attempt = {.variant = *variant};
    bool broke = false;
    KG_TRY(kg_attempt_recall(c->store, template_of(book), device_of(book), &attempt));
    if (attempt.outcome == KG_OUTCOME_OK && is_optional) {
        kg_record_keys keys;
        kg_describe_attempt(template_of(book), device_of(book), &attempt, &keys);
        KG_TRY(kg_db_broke_elsewhere(c->db, &keys.record, &broke));
    }
    if (broke)
        kg_attempt_fail(&attempt, KG_OUTCOME_CRASH, "it crashed or hung on another shape");
    *trial = NULL;
    if (attempt.outcome == KG_OUTCOME_OK)
        return KGEN_OK;
    KG_TRY(add_trial(book, variant, trial));
    (*trial)->is_reused = true;
    KG_TRY(set_outcome(book, *trial, attempt.outcome, attempt.message));
    return publish(book);
}

/* It takes no samples of its own, which keeps it out of a later run's race too. */
static kgen_status follow_twin(kg_logbook *book, kg_trial *trial, const kg_trial *twin) {
    kg_attempt original;
    kg_settings_text params;
    KG_TRY(attempt_of(book, twin, &original));
    trial->entrant = (kg_entrant){twin->entrant.time, .score = twin->entrant.score};
    trial->entrant.time.samples = 0;
    trial->outcome = twin->outcome;
    KG_KEEP(trial->message, kg_arena_format(book->arena, "%s%sthe same code and launch as %s",
                                            original.message, *original.message ? "; " : "",
                                            kg_settings_format(template_of(book), &original.variant,
                                                               template_of(book)->params,
                                                               KG_STYLE_PLAIN, &params)));
    return KGEN_OK;
}

kgen_status kg_logbook_try(kg_logbook *book, kg_attempt *attempt, kg_trial **out) {
    KG_TRY(add_trial(book, &attempt->variant, out));
    kg_trial *trial = *out, *twin = book->first;
    trial->is_unrecorded = true;
    KG_TRY(inspect(book, trial, attempt));
    while (strcmp(twin->behaviour.hex, trial->behaviour.hex) != 0)
        twin = twin->next;

    if (attempt->outcome != KG_OUTCOME_OK || (!book->is_tuning && twin == trial)) {
        KG_TRY(run(book, trial, attempt, 0));
    } else if (twin != trial) {
        KG_TRY(follow_twin(book, trial, twin));
    } else {
        KG_TRY(kg_race_heat(&book->race, &trial->entrant));
        trial->is_in_race = true;
    }
    return publish(book);
}

static kg_trial *find_trial(const kg_logbook *book, const kg_point *point) {
    kg_trial *trial = book->first;
    while (trial && memcmp(&trial->point, point, sizeof *point) != 0)
        trial = trial->next;
    return trial;
}

kgen_status kg_logbook_favour(kg_logbook *book, const kg_point *point, kg_trial **out) {
    kg_trial *trial = find_trial(book, point);
    if (!trial) {
        KG_TRY(append(book, *point, &trial));
        KG_TRY(measure(book, &trial->entrant, 1));
    }
    if (trial->outcome == KG_OUTCOME_OK && !trial->is_in_race)
        admit(book, trial);
    trial->entrant.is_finalist = true;
    *out = trial;
    return KGEN_OK;
}

kgen_status kg_logbook_close(kg_logbook *book, const kg_trial *winner, kg_tally *tally) {
    int place = 0;
    for (kg_trial *trial = book->first; trial; trial = trial->next) {
        bool is_counted = place++ < book->count, has_passed = trial->outcome == KG_OUTCOME_OK;
        tally->failures += is_counted && !has_passed;
        tally->reused += trial->is_reused;
        trial->is_unrecorded |= trial->entrant.is_finalist && has_passed && trial != winner;
    }
    tally->trials = book->count;
    KG_TRY(publish(book));
    tally->has_winner = winner != NULL;
    if (!winner)
        return KGEN_OK;
    KG_TRY(attempt_of(book, winner, &tally->winner));
    KG_TRY(kg_campaign_record(book->campaign, &tally->winner, tally->default_time_us,
                              !tally->kept_earlier));
    tally->winner.inputs = NULL; /* it outlives the logbook */
    return KGEN_OK;
}
