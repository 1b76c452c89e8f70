#include "gen/space.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

enum { MAX_VISITS = 1 << 19 };

typedef struct {
    const kg_template *t;
    const kg_target *target;
    const kg_settings *problem;
    kg_settings variant;
    bool preferred_only;
    int visits;
    uint64_t *random; /* set while sampling: then each param takes one value, not all in turn */
    kg_space *space;
} walk;

static bool is_spent(const walk *w) {
    return w->visits >= MAX_VISITS || w->space->count == KG_SPACE_MAX_POINTS;
}

/* Tries each rule as soon as all that it reads is set, so a failure cuts off a whole branch. */
static bool new_rules_hold(const walk *w, int next_slot) {
    const kg_template *t = w->t;
    int newest = next_slot - 1, oldest = next_slot == t->params.first ? -1 : newest;
    for (const kg_rule *rule = t->rules; rule < t->rules + t->rule_count; rule++) {
        int last = rule->holds->last_slot;
        if (last < oldest || last > newest || (rule->is_preference && !w->preferred_only))
            continue;
        int64_t holds;
        if (kg_expr_eval(rule->holds, w->variant.slots, &holds) != KGEN_OK || !holds)
            return false;
    }
    return true;
}

static void visit(walk *w, int slot) {
    const kg_template *t = w->t;
    kg_settings *s = &w->variant;
    if (!new_rules_hold(w, slot)) {
        w->visits++;
        return;
    }
    if (slot == t->params.end) {
        w->visits++;
        if (kg_variant_complete(t, w->target, s) == KGEN_OK)
            w->space->points[w->space->count++] = kg_point_of(t, s);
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
    } else if (w->random) {
        first = kg_random_below(w->random, count);
        count = 1;
    }
    s->given[slot] = true;
    for (int i = first; i < first + count && !is_spent(w); i++) {
        s->slots[slot] = v->values[i];
        visit(w, slot + 1);
    }
}

static int compare_points(const void *a, const void *b) {
    return memcmp(a, b, sizeof(kg_point));
}

static void drop_repeats(kg_space *space) {
    qsort(space->points, (size_t)space->count, sizeof(kg_point), compare_points);
    int kept = 0;
    for (int i = 0; i < space->count; i++)
        if (kept == 0 || compare_points(&space->points[kept - 1], &space->points[i]) != 0)
            space->points[kept++] = space->points[i];
    space->count = kept;
}

static void collect(walk w, uint64_t seed) {
    visit(&w, w.t->params.first);
    w.space->is_whole = !is_spent(&w);
    if (w.space->is_whole)
        return;
    w.space->count = w.visits = 0;
    w.random = &seed;
    while (!is_spent(&w))
        visit(&w, w.t->params.first);
    drop_repeats(w.space);
}

kgen_status kg_space_build(kg_arena *arena, const kg_template *t, const kg_target *target,
                           const kg_settings *problem, uint64_t seed, kg_space *space) {
    *space = (kg_space){0};
    KG_NEW(arena, space->points, KG_SPACE_MAX_POINTS);
    walk w = {t, target, problem, *problem, .preferred_only = true, .space = space};
    collect(w, seed);
    w.preferred_only = false;
    if (space->count == 0)
        collect(w, seed);
    return KGEN_OK;
}

kg_point kg_point_of(const kg_template *t, const kg_settings *variant) {
    kg_point point = {{0}};
    for (int slot = t->params.first; slot < t->params.end; slot++)
        point.choice[slot - t->params.first] =
            (uint8_t)kg_value_index(&t->variables[slot], variant->slots[slot]);
    return point;
}

kgen_status kg_point_variant(const kg_template *t, const kg_target *target,
                             const kg_settings *problem, const kg_point *point,
                             kg_settings *variant) {
    *variant = *problem;
    for (int slot = t->params.first; slot < t->params.end; slot++) {
        variant->slots[slot] = t->variables[slot].values[point->choice[slot - t->params.first]];
        variant->given[slot] = true;
    }
    return kg_variant_complete(t, target, variant);
}
