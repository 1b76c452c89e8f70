#include "tuner/search_stages.h"

#include <math.h>

#include "base/random.h"

struct kg_family_view {
    kg_shares shares;
    kg_member centre;
    kg_entry **entries; /* the centre's, then each group's other settings */
    int count;
    int events_seen; /* claims and reports */
};

/* The member at a place in the family's list, and the group that it changes: -1 for the centre.
 * A setting keeps its place, but the start's takes the one that the centre's leaves. */
static int member_at(const kg_family_view *v, int place, kg_member *member) {
    const kg_group *groups = v->shares.family->groups;
    *member = v->centre;
    if (place-- == 0)
        return -1;
    int g = 0;
    for (; place >= groups[g].count - 1; g++)
        place -= groups[g].count - 1;
    int setting = place + (place >= groups[g].start);
    member->settings[g] = setting == v->centre.settings[g] ? groups[g].start : setting;
    return g;
}

static kgen_status open_family(kg_arena *arena, const kg_family *family, kg_family_view *v) {
    *v = (kg_family_view){.centre = kg_family_start(family), .count = 1};
    for (int g = 0; g < family->group_count; g++)
        v->count += family->groups[g].count - 1;
    KG_KEEP(v->entries, kg_arena_array(arena, (size_t)v->count, sizeof(void *)));
    return kg_shares_open(arena, family, &v->shares);
}

static kg_family_view *end_of(const kg_stages_search *s) {
    return s->families + s->domain.families.count;
}

kgen_status kg_stages_open(kg_arena *arena, const kg_domain *domain, uint64_t *random,
                           kg_ledger *view, kg_stages_search *s) {
    *s = (kg_stages_search){*domain, .view = view};
    s->domain.mend = NULL;
    kg_space *listed = &s->domain.listed;
    *listed = (kg_space){.is_whole = true};
    KG_NEW(arena, s->families, domain->families.count);
    for (int i = 0; i < domain->families.count; i++) {
        KG_TRY(open_family(arena, &domain->families.items[i], &s->families[i]));
        listed->count += s->families[i].count;
    }
    KG_NEW(arena, listed->points, listed->count);
    kg_point *point = listed->points;
    for (const kg_family_view *v = s->families; v < end_of(s); v++)
        for (int place = 0; place < v->count; place++) {
            kg_member member;
            member_at(v, place, &member);
            *point++ = kg_family_point(v->shares.family, &member);
        }
    KG_TRY(kg_ledger_open(arena, &s->domain, random, view));
    point = listed->points;
    for (const kg_family_view *v = s->families; v < end_of(s); v++)
        for (int place = 0; place < v->count; place++)
            v->entries[place] = kg_ledger_find(view, point++);
    KG_TRY(kg_ledger_open(arena, &s->nothing_listed, random, &s->tried));
    KG_NEW(arena, s->trials, s->tried.capacity);
    return KGEN_OK;
}

/* Before any has passed, it is the oldest trial that still may. A failure does not tell which group
 * is at fault, so after one they all change, for as long as that may help. */
static kg_member centre_of(const kg_shares *shares) {
    const kg_family *family = shares->family;
    const kg_family_trial *awaited = NULL;
    int failures = 0, most = kg_family_longest(family);
    for (const kg_family_trial *trial = shares->trials; trial; trial = trial->next) {
        awaited = trial->entry->is_reported ? awaited : trial;
        failures += trial->entry->is_reported && failures < most;
    }
    if (shares->fastest || (awaited && failures == 0))
        return (shares->fastest ? shares->fastest : awaited)->member;
    kg_member member = kg_family_start(family);
    uint64_t random = (uint64_t)failures;
    for (int g = 0; g < family->group_count && failures > 0; g++)
        member.settings[g] = kg_random_below(&random, family->groups[g].count);
    return member;
}

static void show(const kg_stages_search *s, const kg_family_view *v, int place) {
    kg_member member;
    int g = member_at(v, place, &member);
    kg_point point = kg_family_point(v->shares.family, &member);
    kg_entry *entry = v->entries[place];
    entry->is_described &= kg_point_compare(&point, &entry->point) == 0;
    entry->point = point;

    const kg_entry *real = kg_ledger_find(&s->tried, &point);
    kg_share share = g < 0 ? (kg_share){.extra = NAN} : v->shares.of[g][member.settings[g]];
    bool is_predicted = !isnan(share.extra);
    entry->is_reported = is_predicted || (real && real->is_reported);
    entry->is_claimed = entry->is_reported || real || share.is_awaited;
    if (real && real->is_reported)
        entry->time = real->time;
    else if (is_predicted) /* a gain is believed once it is timed */
        entry->time = v->shares.fastest->entry->time + fmax(0, share.extra);
}

static bool update_family(const kg_stages_search *s, kg_family_view *v) {
    int events = 0;
    for (const kg_family_trial *trial = v->shares.trials; trial; trial = trial->next)
        events += 1 + trial->entry->is_reported;
    if (events == v->events_seen)
        return false;
    v->events_seen = events;
    kg_shares_solve(&v->shares);
    v->centre = centre_of(&v->shares);
    for (int place = 0; place < v->count; place++)
        show(s, v, place);
    return true;
}

void kg_stages_update(kg_stages_search *s) {
    for (; s->trials_placed < s->tried.claim_count; s->trials_placed++) {
        kg_family_trial *trial = &s->trials[s->trials_placed];
        trial->entry = s->tried.claims[s->trials_placed];
        int index = kg_families_locate(&s->domain.families, &trial->entry->point, &trial->member);
        if (index >= 0) {
            trial->next = s->families[index].shares.trials;
            s->families[index].shares.trials = trial;
        }
    }
    bool has_changed = false;
    for (kg_family_view *v = s->families; v < end_of(s); v++) {
        has_changed |= update_family(s, v);
        s->has_passed |= v->shares.fastest != NULL;
    }
    if (has_changed)
        kg_ledger_reindex(s->view);
}

bool kg_stages_mix(const kg_stages_search *s, kg_point *point) {
    double least = INFINITY;
    for (const kg_family_view *v = s->families; v < end_of(s); v++) {
        kg_point mix;
        if (v->shares.fastest && v->shares.fastest->entry->time < least &&
            kg_shares_mix(&v->shares, &s->tried, &mix)) {
            least = v->shares.fastest->entry->time;
            *point = mix;
        }
    }
    return isfinite(least);
}

void kg_stages_enter_by_centre(const kg_stages_search *s, kg_point *point) {
    kg_member member;
    int index = kg_families_locate(&s->domain.families, point, &member);
    if (index >= 0 && !s->families[index].entries[0]->is_claimed)
        *point = s->families[index].entries[0]->point;
}
