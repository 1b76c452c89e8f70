#include "gen/space.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "gen/geometry.h"
#include "gen/reads.h"

enum {
    LISTING_VISITS = 1 << 19,
    SAMPLING_VISITS = 1 << 17,
    MENDING_VISITS = 32,
    REACHING_VISITS = 1 << 13
};

typedef struct {
    const kg_template *t;
    const kg_target *target;
    const kg_settings *problem;
    kg_settings variant;
    bool preferred_only;
    int visits_left;
    kg_point *found;
    int found_count, room;
    const kg_point *near;   /* if set, each param starts at this value and moves outward */
    const kg_expr *goal;    /* if set, one more rule */
    const kg_listing *part; /* if set, what reads its other params is left out */
} walk;

static bool is_spent(const walk *w) {
    return w->visits_left <= 0 || w->found_count == w->room;
}

static bool reads_others(const walk *w, const kg_expr *expr) {
    return w->part && kg_expr_reads(&(kg_knowledge){w->t, w->variant.slots, w->part->others}, expr);
}

static bool is_legal(walk *w) {
    const kg_template *t = w->t;
    if (!w->part || !w->part->others)
        return kg_variant_complete(t, w->target, &w->variant) == KGEN_OK;
    for (int slot = t->params.first; slot < t->params.end; slot++)
        if (!(w->part->others >> (slot - t->params.first) & 1) &&
            !reads_others(w, t->variables[slot].when) &&
            kg_settings_complete(t, (kg_slots){slot, slot + 1}, &w->variant) != KGEN_OK)
            return false;
    for (int s = 0; s < t->stages.count; s++) {
        kg_schedule schedule;
        if (w->part->stages >> s & 1 &&
            kg_schedule_stages(t, &(kg_stages){&t->stages.items[s], 1}, w->target, w->variant.slots,
                               &schedule) != KGEN_OK)
            return false;
    }
    return true;
}

/* A rule is tried as soon as all that it reads is set, so a failure cuts off a whole branch. */
static bool is_newly_broken(const walk *w, const kg_expr *rule, int next_slot) {
    int newest = next_slot - 1, oldest = next_slot == w->t->params.first ? -1 : newest;
    int64_t holds;
    return rule->last_slot >= oldest && rule->last_slot <= newest &&
           (kg_expr_eval(rule, w->variant.slots, &holds) != KGEN_OK || !holds) &&
           !reads_others(w, rule);
}

static bool new_rules_hold(const walk *w, int next_slot) {
    const kg_template *t = w->t;
    for (const kg_rule *rule = t->rules; rule < t->rules + t->rule_count; rule++)
        if ((!rule->is_preference || w->preferred_only) &&
            is_newly_broken(w, rule->holds, next_slot))
            return false;
    return !w->goal || !is_newly_broken(w, w->goal, next_slot);
}

static void visit(walk *w, int slot) {
    const kg_template *t = w->t;
    kg_settings *s = &w->variant;
    if (!new_rules_hold(w, slot)) {
        w->visits_left--;
        return;
    }
    if (slot == t->params.end) {
        w->visits_left--;
        if (is_legal(w))
            w->found[w->found_count++] = kg_point_of(t, s);
        return;
    }
    const kg_variable *v = &t->variables[slot];
    int first = 0, count = v->value_count;
    int64_t active;
    if (w->problem->given[slot]) {
        first = kg_value_index(v, w->problem->slots[slot]);
        count = 1;
    } else if (kg_expr_eval_or(v->when, s->slots, true, &active) != KGEN_OK || !active) {
        count = 1;
    }
    int start = w->near && count > 1 ? w->near->choice[slot - t->params.first] : 0;
    s->given[slot] = true;
    for (int turn = 0; turn < 2 * count && !is_spent(w); turn++) {
        int i = turn % 2 ? start - (turn + 1) / 2 : start + turn / 2;
        if (i < 0 || i >= count)
            continue;
        s->slots[slot] = v->values[first + i];
        visit(w, slot + 1);
    }
}

/* Adds at most one point, and spends at most `visits` of the walk's. */
static void visit_near(walk *w, kg_point near, int visits) {
    int visits_left = w->visits_left, room = w->room;
    w->near = &near;
    w->visits_left = visits;
    w->room = w->found_count + 1;
    visit(w, w->t->params.first);
    w->near = NULL;
    w->visits_left += visits_left - visits;
    w->room = room;
}

static void drop_repeats(kg_space *space) {
    qsort(space->points, (size_t)space->count, sizeof(kg_point), kg_point_compare);
    int kept = 0;
    for (int i = 0; i < space->count; i++)
        if (kept == 0 || kg_point_compare(&space->points[kept - 1], &space->points[i]) != 0)
            space->points[kept++] = space->points[i];
    space->count = kept;
}

/* The sample overwrites the listing's start, so where legal points are too rare for it to fill the
 * room, those that the listing came upon are kept. */
static void sample(walk *w, uint64_t seed) {
    const kg_template *t = w->t;
    int listed = w->found_count;
    w->found_count = 0;
    w->visits_left = SAMPLING_VISITS;
    while (!is_spent(w)) {
        kg_point near = {{0}};
        for (int slot = t->params.first; slot < t->params.end; slot++)
            near.choice[slot - t->params.first] =
                (uint8_t)kg_random_below(&seed, t->variables[slot].value_count);
        /* Plain draws are even, so they get the first half of the visits. */
        visit_near(w, near, w->visits_left > SAMPLING_VISITS / 2 ? 1 : MENDING_VISITS);
    }
    w->found_count = w->found_count > listed ? w->found_count : listed;
}

/* Gives the visits that it spent, at most. */
static int collect(walk w, uint64_t seed, kg_space *space) {
    visit(&w, w.t->params.first);
    int visits = LISTING_VISITS - w.visits_left;
    space->is_whole = !is_spent(&w);
    space->is_preferred = w.preferred_only;
    if (!space->is_whole)
        sample(&w, seed);
    space->count = w.found_count;
    if (!space->is_whole)
        drop_repeats(space);
    return visits + (space->is_whole ? 0 : SAMPLING_VISITS);
}

kgen_status kg_space_build(kg_arena *arena, const kg_template *t, const kg_target *target,
                           const kg_settings *problem, uint64_t seed, kg_space *space) {
    *space = (kg_space){0};
    KG_NEW(arena, space->points, KG_SPACE_MAX_POINTS);
    walk w = {t,
              target,
              problem,
              *problem,
              .preferred_only = true,
              .visits_left = LISTING_VISITS,
              .found = space->points,
              .room = KG_SPACE_MAX_POINTS};
    collect(w, seed, space);
    w.preferred_only = false;
    if (space->count == 0)
        collect(w, seed, space);
    return KGEN_OK;
}

void kg_space_list(const kg_template *t, const kg_target *target, const kg_settings *problem,
                   kg_listing *listing) {
    kg_settings fixed = *problem;
    for (int slot = t->params.first; slot < t->params.end; slot++)
        fixed.given[slot] = !(listing->params >> (slot - t->params.first) & 1);
    walk w = {t,
              target,
              &fixed,
              fixed,
              .preferred_only = listing->space.is_preferred,
              .visits_left = LISTING_VISITS,
              .found = listing->space.points,
              .room = KG_SPACE_MAX_POINTS,
              .part = listing};
    listing->visits += collect(w, listing->seed, &listing->space);
}

bool kg_space_mend(const kg_template *t, const kg_target *target, const kg_settings *problem,
                   const kg_space *space, kg_point *point) {
    walk w = {t, target, problem, *problem, .preferred_only = space->is_preferred, .found = point};
    visit_near(&w, *point, MENDING_VISITS);
    return w.found_count > 0;
}

bool kg_space_reach(const kg_template *t, const kg_target *target, const kg_settings *problem,
                    const kg_stage *stage, kg_settings *variant) {
    kg_point point = {{0}};
    *variant = *problem;
    if (kg_variant_complete(t, target, variant) == KGEN_OK)
        point = kg_point_of(t, variant);
    walk w = {t, target, problem, *problem, .found = &point, .goal = stage->when};
    for (int round = 0; round < 2 && w.found_count == 0; round++) {
        w.preferred_only = round == 0;
        visit_near(&w, point, REACHING_VISITS);
    }
    return w.found_count > 0 && kg_point_variant(t, target, problem, &point, variant) == KGEN_OK;
}

static void add_start(walk *w, const kg_settings *problem) {
    if (w->found_count == KG_SPACE_MAX_STARTS)
        return;
    int before = w->found_count;
    w->problem = problem;
    visit_near(w, kg_point_of_defaults(w->t, problem), REACHING_VISITS);
    for (int i = 0; i < before && w->found_count > before; i++)
        w->found_count -= kg_point_compare(&w->found[i], &w->found[before]) == 0;
}

int kg_space_starts(const kg_template *t, const kg_target *target, const kg_settings *problem,
                    const kg_space *space, kg_point starts[KG_SPACE_MAX_STARTS]) {
    walk w = {t, target, problem, *problem, .preferred_only = space->is_preferred, .found = starts};
    for (int slot = t->params.first; slot < t->params.end; slot++) {
        const kg_variable *v = &t->variables[slot];
        kg_settings method = *problem;
        method.given[slot] = true;
        for (int i = 0; v->is_word && !problem->given[slot] && i < v->value_count; i++) {
            method.slots[slot] = v->values[i];
            add_start(&w, &method);
        }
    }
    return w.found_count;
}
