/* Finds the families: sets one shared param at a time, and asks again what is still tied. */
#include "tuner/families.h"

#include <stdlib.h>
#include <string.h>

#include "gen/reads.h"

/* Beyond these, the space is searched as one. */
enum { MOST_FAMILIES = 1024, MOST_BRANCHES = 4096, MOST_SETTINGS = 1 << 17, MOST_VISITS = 1 << 23 };

/* A family before its groups are listed. */
typedef struct {
    kg_settings variant; /* all but the groups' params are given */
    uint32_t unknown;
} outline;

typedef struct {
    kg_arena *arena;
    const kg_template *t;
    const kg_target *target;
    kg_stage_macros macros[KG_MAX_STAGES];
    kg_families *families;
    outline *outlines;
    int branches;
    bool is_too_large, has_independent_groups;

    /* For the outline at hand: the unknown params of each stage, then of each param's `when`, then
     * of each rule. */
    uint32_t *ties;
    int tie_count;
    uint32_t staged, methods; /* those that a stage reads, and the words that choose stages */
    bool has_certain_stage;
} finder;

static const kg_variable *param_of(const finder *f, int p) {
    return &f->t->variables[f->t->params.first + p];
}

static void set_param(const finder *f, outline *o, int p, int64_t value) {
    o->variant.slots[f->t->params.first + p] = value;
    o->variant.given[f->t->params.first + p] = true;
    o->unknown &= ~(1U << p);
}

static kg_knowledge knowledge_of(const finder *f, const outline *o) {
    return (kg_knowledge){f->t, o->variant.slots, o->unknown};
}

static void pin_settled(const finder *f, outline *o) {
    for (uint32_t left = o->unknown; left; left &= left - 1) {
        int p = __builtin_ctz(left);
        kg_knowledge k = knowledge_of(f, o);
        if (param_of(f, p)->value_count == 1 || kg_expr_never_holds(&k, param_of(f, p)->when))
            set_param(f, o, p, param_of(f, p)->values[0]);
    }
}

/* False if a rule is broken already. */
static bool find_ties(finder *f, const outline *o) {
    const kg_template *t = f->t;
    kg_knowledge k = knowledge_of(f, o);
    f->tie_count = 0;
    f->staged = f->methods = 0;
    f->has_certain_stage = false;
    for (int s = 0; s < t->stages.count; s++) {
        const kg_stage *stage = &t->stages.items[s];
        bool may_run = !kg_expr_never_holds(&k, stage->when);
        uint32_t deciding = kg_expr_reads(&k, stage->when);
        f->staged |= f->ties[f->tie_count++] =
            may_run ? kg_stage_reads(&k, stage, &f->macros[s]) : 0;
        f->has_certain_stage |= may_run && !deciding;
        for (; deciding; deciding &= deciding - 1)
            f->methods |= param_of(f, __builtin_ctz(deciding))->is_word ? deciding & -deciding : 0;
    }
    for (int p = 0; p < t->params.end - t->params.first; p++)
        f->ties[f->tie_count++] = (o->unknown & 1U << p) | kg_expr_reads(&k, param_of(f, p)->when);
    for (const kg_rule *rule = t->rules; rule < t->rules + t->rule_count; rule++) {
        if (rule->is_preference && !f->families->is_preferred)
            continue;
        if (kg_expr_never_holds(&k, rule->holds))
            return false;
        f->ties[f->tie_count++] = kg_expr_reads(&k, rule->holds);
    }
    return true;
}

/* Whether another tie holds all the params of this one that stages read. Of equals, one is not. */
static bool is_contained(const finder *f, int index) {
    uint32_t tie = f->ties[index] & f->staged;
    for (int i = 0; i < f->tie_count; i++)
        if (!(tie & ~f->ties[i]) && (i < index || tie != (f->ties[i] & f->staged)))
            return true;
    return false;
}

/* The param that the most ties share, if setting the shared ones would leave two apart. Else -1. */
static int find_shared(const finder *f) {
    int uses[KG_MAX_PARAMS] = {0}, most_used = 0, apart = 0;
    uint32_t seen = 0, shared = 0;
    for (int i = 0; i < f->tie_count; i++) {
        uint32_t tie = is_contained(f, i) ? 0 : f->ties[i] & f->staged;
        shared |= seen & tie;
        seen |= tie;
        for (; tie; tie &= tie - 1)
            uses[__builtin_ctz(tie)]++;
    }
    for (int i = 0; i < f->t->stages.count; i++)
        apart += !is_contained(f, i) && f->ties[i] & ~shared;
    for (int p = 0; p < KG_MAX_PARAMS; p++)
        most_used = uses[p] > uses[most_used] ? p : most_used;
    return shared && apart > 1 ? most_used : -1;
}

static uint32_t tied_to(const finder *f, uint32_t params) {
    for (uint32_t before = 0; before != params;) {
        before = params;
        for (int i = 0; i < f->tie_count; i++)
            params |= f->ties[i] & params ? f->ties[i] : 0;
    }
    return params;
}

/* The first group also takes the params that no stage reads, and the stages that read none. With no
 * stage that always runs, the groups could make a variant that has none, so there is just one. */
static void add_family(finder *f, const outline *o) {
    f->is_too_large |= f->families->count == MOST_FAMILIES;
    if (f->is_too_large)
        return;
    f->outlines[f->families->count] = *o;
    kg_family *family = &f->families->items[f->families->count++];
    kg_point point = kg_point_of(f->t, &o->variant);
    *family = (kg_family){kg_point_within(&point, ~o->unknown), .group_count = 1};
    kg_group *first = family->groups;
    *first = (kg_group){o->unknown, .stages = (1U << f->t->stages.count) - 1};
    uint32_t left = f->has_certain_stage ? f->staged & ~tied_to(f, f->staged & -f->staged) : 0;
    while (left) {
        kg_group *group = &family->groups[family->group_count++];
        group->params = tied_to(f, left & -left);
        for (int s = 0; s < f->t->stages.count; s++)
            group->stages |= (uint32_t)((f->ties[s] & group->params) != 0) << s;
        first->params &= ~group->params;
        first->stages &= ~group->stages;
        left &= ~group->params;
        f->has_independent_groups = true;
    }
}

static void branch(finder *f, outline o) {
    f->is_too_large |= ++f->branches > MOST_BRANCHES;
    pin_settled(f, &o);
    if (f->is_too_large || !find_ties(f, &o))
        return;
    int p = f->methods ? __builtin_ctz(f->methods) : find_shared(f);
    if (p < 0) {
        add_family(f, &o);
        return;
    }
    kg_knowledge k = knowledge_of(f, &o);
    for (uint32_t gate; (gate = kg_expr_reads(&k, param_of(f, p)->when));)
        p = __builtin_ctz(gate);
    for (int i = 0; i < param_of(f, p)->value_count; i++) {
        set_param(f, &o, p, param_of(f, p)->values[i]);
        branch(f, o);
    }
}

static int nearest_setting(const kg_group *group, const kg_point *point) {
    int nearest = 0, least = INT32_MAX;
    for (int i = 0; i < group->count; i++) {
        int distance = 0;
        for (int p = 0; p < KG_MAX_PARAMS; p++)
            distance += abs(group->settings[i].choice[p] - point->choice[p]);
        nearest = distance < least ? i : nearest;
        least = distance < least ? distance : least;
    }
    return nearest;
}

/* Leaves the family with no groups if one has no setting. */
static kgen_status list_groups(finder *f, const outline *o, kg_listing *listing,
                               kg_family *family) {
    kg_point defaults = kg_point_of_defaults(f->t, &o->variant);
    for (kg_group *g = family->groups; g < family->groups + family->group_count; g++) {
        listing->params = g->params;
        listing->others = o->unknown & ~g->params;
        listing->stages = g->stages;
        kg_space_list(f->t, f->target, &o->variant, listing);
        g->count = listing->space.count;
        KG_NEW(f->arena, g->settings, g->count + 1);
        for (int i = 0; i < g->count; i++)
            g->settings[i] = kg_point_within(&listing->space.points[i], g->params);
        kg_point own_defaults = kg_point_within(&defaults, g->params);
        g->start = nearest_setting(g, &own_defaults);
        if (g->count == 0)
            family->group_count = 0;
    }
    return KGEN_OK;
}

static kgen_status list_families(finder *f, uint64_t seed) {
    kg_families *all = f->families;
    kg_listing listing = {.seed = seed, .space.is_preferred = all->is_preferred};
    KG_NEW(f->arena, listing.space.points, KG_SPACE_MAX_POINTS);
    int kept = 0, settings = 0;
    f->has_independent_groups = false;
    for (int i = 0; i < all->count && !f->is_too_large; i++) {
        kg_family *family = &all->items[i];
        KG_TRY(list_groups(f, &f->outlines[i], &listing, family));
        int choices = 0;
        for (int g = 0; g < family->group_count; g++) {
            settings += family->groups[g].count;
            choices += family->groups[g].count > 1;
        }
        f->has_independent_groups |= choices > 1;
        f->is_too_large = settings > MOST_SETTINGS || listing.visits > MOST_VISITS;
        if (family->group_count > 0)
            all->items[kept++] = *family;
    }
    all->count = kept;
    return KGEN_OK;
}

static kgen_status find(finder *f, const outline *root, uint64_t seed, bool is_preferred) {
    f->families->count = f->branches = 0;
    f->families->is_preferred = is_preferred;
    branch(f, *root);
    return f->has_independent_groups && !f->is_too_large ? list_families(f, seed) : KGEN_OK;
}

kgen_status kg_families_find(kg_arena *arena, const kg_template *t, const kg_target *target,
                             const kg_settings *problem, uint64_t seed, kg_families *families) {
    *families = (kg_families){0};
    if (t->stages.count < 2)
        return KGEN_OK;
    finder f = {arena, t, target, .families = families};
    KG_NEW(arena, families->items, MOST_FAMILIES);
    KG_NEW(arena, f.outlines, MOST_FAMILIES);
    KG_NEW(arena, f.ties, KG_MAX_STAGES + KG_MAX_PARAMS + t->rule_count);
    for (int s = 0; s < t->stages.count; s++)
        KG_TRY(kg_stage_macros_find(arena, t, &t->stages.items[s], &f.macros[s]));
    outline root = {*problem, 0};
    for (int slot = t->params.first; slot < t->params.end; slot++)
        if (!problem->given[slot]) {
            root.variant.slots[slot] = t->variables[slot].values[0];
            root.unknown |= 1U << (slot - t->params.first);
        }
    KG_TRY(find(&f, &root, seed, true));
    if (families->count == 0 && !f.is_too_large)
        KG_TRY(find(&f, &root, seed, false));
    if (f.is_too_large || !f.has_independent_groups)
        families->count = 0;
    return KGEN_OK;
}
