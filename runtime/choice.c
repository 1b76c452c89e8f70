#include "runtime/choice.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gen/twins.h"
#include "runtime/store.h"

const char *const kg_chosen_names[] = {"exact", "nearest", "default", "forced"};

/* A winner that is legal for the problem. */
typedef struct rival {
    bool is_other_model, is_estimate, is_unverified, is_stale;
    double distance;
    const char *params, *compiler;
    int64_t dims[KG_MAX_DIMS];
    struct rival *next;
} rival;

typedef struct {
    kgen_store *store;
    const kg_template *t;
    const kg_device *device;
    const kg_settings *problem;
    kg_arena arena;
    rival *rivals; /* the latest first */
} contest;

static void problem_keys(const kg_template *t, const kg_device *device, const kg_settings *problem,
                         kg_record_keys *keys) {
    keys->record = (kg_record){
        .template_name = t->name,
        .template_hash = t->hash.hex,
        .options = kg_settings_format(t, problem, t->options, KG_STYLE_JSON, &keys->options),
        .dims = kg_settings_format(t, problem, t->dims, KG_STYLE_JSON, &keys->dims),
        .arch = device->target.arch,
        .model = device->model,
        .multiprocessors = device->target.multiprocessors};
}

void kg_record_keys_of(const kg_template *t, const kg_device *device, const kg_settings *variant,
                       kg_record_keys *keys) {
    problem_keys(t, device, variant, keys);
    keys->record.params = kg_settings_format(t, variant, t->params, KG_STYLE_JSON, &keys->params);
}

/* Sizes matter by their ratio. */
static double distance_between(const kg_template *t, const kg_settings *a, const kg_settings *b) {
    double sum = 0;
    for (int slot = t->dims.first; slot < t->dims.end; slot++)
        if (a->slots[slot] != b->slots[slot])
            sum += 1e-9 + fabs(log2(((double)a->slots[slot] + 1) / ((double)b->slots[slot] + 1)));
    return sum;
}

static bool have_same_options(const kg_template *t, const kg_settings *a, const kg_settings *b) {
    size_t bytes = (size_t)(t->options.end - t->options.first) * sizeof(int64_t);
    return memcmp(a->slots + t->options.first, b->slots + t->options.first, bytes) == 0;
}

/* Reads the record by today's manifest, so one that predates an option still counts. */
static kgen_status enter(void *context, const kg_record *winner) {
    contest *c = context;
    const kg_target *target = &c->device->target;
    kg_settings tuned, variant;
    if (kg_problem_parse(c->t, target, winner->arguments_text, &tuned) != KGEN_OK ||
        !have_same_options(c->t, &tuned, c->problem) ||
        kg_variant_parse(c->t, target, c->problem, winner->params_text, &variant) != KGEN_OK)
        return KGEN_OK;
    double distance = distance_between(c->t, &tuned, c->problem);
    if (distance > 0 && !kg_variant_is_preferred(c->t, &variant))
        return KGEN_OK;

    rival *r;
    KG_NEW(&c->arena, r, 1);
    *r = (rival){.is_other_model =
                     !c->device->is_absent && (strcmp(winner->model, c->device->model) != 0 ||
                                               winner->multiprocessors != target->multiprocessors),
                 .is_estimate = strcmp(winner->evidence, "measured") != 0,
                 .is_unverified = strcmp(winner->verified, "none") == 0,
                 .is_stale = strcmp(winner->template_hash, c->t->hash.hex) != 0,
                 .distance = distance,
                 .next = c->rivals};
    memcpy(r->dims, tuned.slots + c->t->dims.first,
           (size_t)(c->t->dims.end - c->t->dims.first) * sizeof *r->dims);
    KG_KEEP(r->params, kg_arena_format(&c->arena, "%s", winner->params_text));
    KG_KEEP(r->compiler, kg_arena_format(&c->arena, "%s", winner->compiler));
    c->rivals = r;
    return KGEN_OK;
}

static bool is_exact(const rival *r) {
    return r->distance == 0 && (!r->is_other_model || r->is_estimate); /* it is for any model */
}

static bool is_better(const rival *a, const rival *b) {
    if (a->distance != b->distance)
        return a->distance < b->distance;
    if (a->is_estimate != b->is_estimate)
        return b->is_estimate;
    if (a->is_other_model != b->is_other_model)
        return b->is_other_model;
    return !a->is_stale && b->is_stale;
}

/* Among equals, the one entered first. */
static const rival *take_best(contest *c) {
    rival **best = &c->rivals;
    for (rival **link = best; *link; link = &(*link)->next)
        if (!is_better(*best, *link))
            best = link;
    rival *taken = *best;
    if (taken)
        *best = taken->next;
    return taken;
}

typedef struct {
    const kg_template *t;
    const kg_target *target;
    const kg_settings *variant;
    kg_record_keys keys;
    kg_trial_outcome worst;
} inquiry;

static kgen_status weigh_fault(void *context, const kg_record *faulty) {
    inquiry *q = context;
    kg_settings other;
    bool is_same = strcmp(faulty->params, q->keys.record.params) == 0;
    if (!is_same &&
        kg_variant_parse(q->t, q->target, q->variant, faulty->params_text, &other) == KGEN_OK)
        KG_TRY(kg_are_twins(q->t, q->target, q->variant, &other, &is_same));
    if (is_same && q->worst != KG_OUTCOME_WRONG)
        q->worst = faulty->outcome;
    return KGEN_OK;
}

kgen_status kg_known_fault(kgen_store *store, const kg_template *t, const kg_device *device,
                           const kg_settings *variant, kg_trial_outcome *fault) {
    inquiry *q;
    KG_KEEP(q, malloc(sizeof *q));
    *q = (inquiry){t, &device->target, variant, .worst = KG_OUTCOME_OK};
    kg_record_keys_of(t, device, variant, &q->keys);
    kgen_status status = kg_store_each_faulty(store, &q->keys.record, weigh_fault, q);
    *fault = q->worst;
    free(q);
    return status;
}

static kgen_status hold_contest(contest *c, const kg_record *like, kg_choice *choice, bool *found) {
    KG_TRY(kg_store_each_winner(c->store, like, enter, c));
    for (const rival *r; !*found && (r = take_best(c));) {
        *choice = (kg_choice){is_exact(r) ? KG_CHOSEN_EXACT : KG_CHOSEN_NEAREST,
                              .is_estimate = r->is_estimate, .is_unverified = r->is_unverified,
                              .is_stale = r->is_stale};
        memcpy(choice->tuned_dims, r->dims, sizeof r->dims);
        snprintf(choice->timed_with, sizeof choice->timed_with, "%s", r->compiler);
        KG_TRY(kg_variant_parse(c->t, &c->device->target, c->problem, r->params, &choice->variant));
        kg_trial_outcome fault;
        KG_TRY(kg_known_fault(c->store, c->t, c->device, &choice->variant, &fault));
        *found = fault == KG_OUTCOME_OK || (fault == KG_OUTCOME_CRASH && is_exact(r));
    }
    return KGEN_OK;
}

static kgen_status choose_winner(contest *c, kg_choice *choice, bool *found) {
    kg_record_keys *keys;
    KG_NEW(&c->arena, keys, 1);
    problem_keys(c->t, c->device, c->problem, keys);
    KG_TRY(hold_contest(c, &keys->record, choice, found)); /* by index */
    keys->record.dims = NULL;
    return *found ? KGEN_OK : hold_contest(c, &keys->record, choice, found);
}

kgen_status kg_choose_default(kgen_store *store, const kg_template *t, const kg_device *device,
                              const kg_settings *problem, kg_choice *choice) {
    *choice = (kg_choice){.how = KG_CHOSEN_DEFAULT};
    kgen_status status = kg_variant_parse(t, &device->target, problem, NULL, &choice->variant);
    if (status != KGEN_OK)
        return kg_blame(status, "the default variant of %s does not fit this shape", t->name);
    kg_trial_outcome fault;
    KG_TRY(kg_known_fault(store, t, device, &choice->variant, &fault));
    if (fault == KG_OUTCOME_WRONG)
        return kg_fail(KGEN_ERROR_WRONG,
                       "the default variant of %s gave wrong results when it was tuned, and no "
                       "winner fits this shape; fix the kernel or tune this shape",
                       t->name);
    return KGEN_OK;
}

kgen_status kg_choose(kgen_store *store, const kg_template *t, const kg_device *device,
                      const kg_settings *problem, kg_choice *choice) {
    contest c = {store, t, device, problem, {0}, NULL};
    bool found = false;
    kgen_status status = choose_winner(&c, choice, &found);
    kg_arena_free(&c.arena);
    return status != KGEN_OK || found ? status
                                      : kg_choose_default(store, t, device, problem, choice);
}

static kgen_status rank_winners(contest *c, int most, kg_settings *variants, int *count) {
    kg_record like = {.template_name = c->t->name, .arch = c->device->target.arch};
    KG_TRY(kg_store_each_winner(c->store, &like, enter, c));
    for (const rival *r; *count < most && (r = take_best(c));) {
        kg_settings *next = &variants[*count], *same = variants;
        KG_TRY(kg_variant_parse(c->t, &c->device->target, c->problem, r->params, next));
        while (memcmp(same->slots, next->slots, sizeof next->slots) != 0)
            same++;
        *count += same == next;
    }
    return KGEN_OK;
}

kgen_status kg_nearest_winners(kgen_store *store, const kg_template *t, const kg_device *device,
                               const kg_settings *problem, int most, kg_settings *variants,
                               int *count) {
    contest c = {store, t, device, problem, {0}, NULL};
    *count = 0;
    kgen_status status = rank_winners(&c, most, variants, count);
    kg_arena_free(&c.arena);
    return status;
}
