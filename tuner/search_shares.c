#include "tuner/search_shares.h"

#include <math.h>

#define LEAST_GAIN 0.005 /* of the time; less is taken for noise */
#define WORTH_A_CROSS 1.25

kgen_status kg_shares_open(kg_arena *arena, const kg_family *family, kg_shares *s) {
    s->family = family;
    for (int g = 0; g < family->group_count; g++)
        KG_NEW(arena, s->of[g], family->groups[g].count);
    return KGEN_OK;
}

static bool has_passed(const kg_family_trial *trial) {
    return trial->entry->is_reported && isfinite(trial->entry->time);
}

static kg_share *share_in(const kg_shares *s, const kg_member *member, int group) {
    return &s->of[group][member->settings[group]];
}

/* Puts the trial's time down to its one setting that has no share yet, if it has just one. */
static bool learn_from(const kg_shares *s, const kg_family_trial *trial) {
    kg_share *unknown = NULL;
    double expected = s->fastest->entry->time;
    for (int g = 0; g < s->family->group_count; g++) {
        kg_share *share = share_in(s, &trial->member, g);
        if (!isnan(share->extra))
            expected += share->extra;
        else if (unknown)
            return false;
        else
            unknown = share;
    }
    if (!unknown || isinf(expected))
        return false;
    unknown->extra = trial->entry->time - expected;
    return true;
}

static bool is_beside_fastest(const kg_shares *s, const kg_family_trial *trial) {
    int differences = 0;
    for (int g = 0; g < s->family->group_count; g++)
        differences += trial->member.settings[g] != s->fastest->member.settings[g];
    return differences == 1;
}

/* Direct comparisons go first, since each step of a chain adds noise. Failures go last. */
static void spread(const kg_shares *s) {
    for (int g = 0; g < s->family->group_count; g++)
        share_in(s, &s->fastest->member, g)->extra = 0;
    for (const kg_family_trial *trial = s->trials; trial; trial = trial->next)
        if (trial->entry->is_reported && is_beside_fastest(s, trial))
            learn_from(s, trial);
    for (bool has_learnt = true; has_learnt;) {
        has_learnt = false;
        for (const kg_family_trial *trial = s->trials; trial; trial = trial->next)
            has_learnt |= has_passed(trial) && learn_from(s, trial);
    }
    for (const kg_family_trial *trial = s->trials; trial; trial = trial->next)
        if (trial->entry->is_reported)
            learn_from(s, trial);
}

void kg_shares_solve(kg_shares *s) {
    for (int g = 0; g < s->family->group_count; g++)
        for (int i = 0; i < s->family->groups[g].count; i++)
            s->of[g][i] = (kg_share){.extra = NAN};
    s->fastest = NULL;
    for (const kg_family_trial *trial = s->trials; trial; trial = trial->next) {
        for (int g = 0; g < s->family->group_count; g++)
            share_in(s, &trial->member, g)->is_awaited |= !trial->entry->is_reported;
        if (has_passed(trial) && (!s->fastest || trial->entry->time <= s->fastest->entry->time))
            s->fastest = trial;
    }
    if (s->fastest)
        spread(s);
}

static bool is_new(const kg_shares *s, const kg_member *member, const kg_ledger *tried,
                   kg_point *point) {
    *point = kg_family_point(s->family, member);
    return !kg_ledger_find(tried, point);
}

/* The best of every group together. If that was a disappointment, each on its own. */
static bool combine(const kg_shares *s, const kg_ledger *tried, kg_point *point) {
    kg_member best = s->fastest->member;
    for (int g = 0; g < s->family->group_count; g++) {
        double least = -LEAST_GAIN * s->fastest->entry->time;
        for (int i = 0; i < s->family->groups[g].count; i++)
            if (s->of[g][i].extra < least) {
                least = s->of[g][i].extra;
                best.settings[g] = i;
            }
    }
    if (is_new(s, &best, tried, point))
        return true;
    if (!kg_ledger_find(tried, point)->is_reported)
        return false;
    for (int g = 0; g < s->family->group_count; g++) {
        kg_member single = s->fastest->member;
        single.settings[g] = best.settings[g];
        if (is_new(s, &single, tried, point))
            return true;
    }
    return false;
}

/* With the best trial that no chain joins to the fastest, such as another shape's winner. */
static bool cross(const kg_shares *s, const kg_ledger *tried, kg_point *point) {
    kg_member member = s->fastest->member;
    double least = WORTH_A_CROSS * s->fastest->entry->time;
    for (const kg_family_trial *trial = s->trials; trial; trial = trial->next)
        for (int g = 0; g < s->family->group_count && has_passed(trial); g++)
            if (trial->entry->time < least && isnan(share_in(s, &trial->member, g)->extra)) {
                least = trial->entry->time;
                member = s->fastest->member;
                member.settings[g] = trial->member.settings[g];
            }
    return is_new(s, &member, tried, point);
}

bool kg_shares_mix(const kg_shares *s, const kg_ledger *tried, kg_point *point) {
    return s->fastest && (combine(s, tried, point) || cross(s, tried, point));
}
