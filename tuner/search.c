/* Decides which way each point is picked. docs/search.md explains the ways. */
#include <math.h>

#include "base/random.h"
#include "tuner/search_guide.h"
#include "tuner/search_opening.h"
#include "tuner/search_stages.h"

enum {
    OPENING_PICKS = 8,
    CLAIMS_THAT_END_THE_OPENING = 32, /* as when an earlier run's trials are claimed */
    LEAST_REPORTS = 3,                /* for a model to be of use */
    SMALL_SPACE = 32                  /* tried whole even if only time limits the trials */
};

struct kg_search {
    kg_ledger ledger;         /* what the picks are made from */
    kg_stages_search *stages; /* NULL unless the domain has families */
    kg_ledger *tried;         /* the ledger, or else that of the stages */
    kg_opening opening;
    kg_guide guide;
    bool is_timed, is_exhaustive, is_guided;
    int starts_taken, reports, passed;
};

kgen_status kg_search_open_domain(kg_arena *arena, const kg_domain *domain,
                                  const kg_search_request *r, kg_search **out) {
    kg_search *s;
    uint64_t seed = r->seed, random = kg_random(&seed) | 1;
    KG_NEW(arena, s, 1);
    s->is_timed = r->is_timed;
    if (domain->families.count > 0) {
        KG_NEW(arena, s->stages, 1);
        KG_TRY(kg_stages_open(arena, domain, &random, &s->ledger, s->stages));
    } else {
        KG_TRY(kg_ledger_open(arena, domain, &random, &s->ledger));
    }
    s->tried = s->stages ? &s->stages->tried : &s->ledger;
    const kg_space *listed = &s->ledger.domain->listed;
    s->is_exhaustive =
        listed->is_whole &&
        listed->count <= (r->most_trials == INT32_MAX ? SMALL_SPACE : r->most_trials);
    KG_TRY(kg_opening_open(arena, &s->ledger, &s->opening));
    KG_TRY(kg_guide_open(arena, &s->ledger, kg_random(&seed), &s->guide));
    *out = s;
    return KGEN_OK;
}

bool kg_search_claim(kg_search *s, const kg_point *point) {
    return kg_ledger_claim(s->tried, point);
}

static bool take(const kg_entry *entry, kg_point *point) {
    if (entry)
        *point = entry->point;
    return entry != NULL;
}

static bool take_start(kg_search *s, kg_point *point) {
    const kg_domain *d = s->ledger.domain;
    while (s->starts_taken < d->start_count) {
        *point = d->starts[s->starts_taken++];
        const kg_entry *entry = kg_ledger_find(s->tried, point);
        if (!entry || !entry->is_claimed)
            return true;
    }
    return false;
}

static bool pick(kg_search *s, kg_point *point) {
    if (!s->is_timed)
        return take(kg_opening_novel(&s->opening), point);
    bool is_opening =
        s->opening.picks < OPENING_PICKS && s->tried->claim_count < CLAIMS_THAT_END_THE_OPENING;
    if (s->is_exhaustive && !is_opening)
        return take(kg_opening_favourite(&s->opening), point);
    bool has_passed = s->stages ? s->stages->has_passed : s->passed > 0;
    if (is_opening || s->reports < LEAST_REPORTS || !has_passed)
        return take(kg_opening_pick(&s->opening), point);
    s->is_guided = true;
    return kg_guide_pick(&s->guide, point) || take(kg_opening_favourite(&s->opening), point);
}

static bool pick_by_stage(kg_search *s, kg_point *point) {
    kg_stages_update(s->stages);
    kg_opening_recount(&s->opening);
    s->is_guided |= s->reports > 0;
    if (kg_stages_mix(s->stages, point))
        return true;
    if (!pick(s, point))
        return false;
    kg_stages_enter_by_centre(s->stages, point);
    return true;
}

bool kg_search_next(kg_search *s, kg_point *point) {
    if (s->tried->count == s->tried->capacity)
        return false;
    bool is_picked =
        (s->is_timed && take_start(s, point)) ||
        (s->stages ? pick_by_stage(s, point) : pick(s, point) || kg_guide_wander(&s->guide, point));
    return is_picked && kg_search_claim(s, point);
}

bool kg_search_has_stages(const kg_search *s) {
    return s->stages != NULL;
}

bool kg_search_next_mix(kg_search *s, kg_point *point) {
    if (!s->stages || s->tried->count == s->tried->capacity)
        return false;
    kg_stages_update(s->stages);
    return kg_stages_mix(s->stages, point) && kg_search_claim(s, point);
}

void kg_search_report(kg_search *s, const kg_point *point, double time) {
    kg_entry *entry = kg_ledger_find(s->tried, point);
    if (!entry || !entry->is_claimed)
        return;
    s->reports++;
    s->passed -= entry->is_reported && isfinite(entry->time);
    entry->is_reported = true;
    entry->time = time > 0 ? time : INFINITY;
    s->passed += isfinite(entry->time) != 0;
}

bool kg_search_is_guided(const kg_search *s) {
    return s->is_guided;
}

int kg_search_size(const kg_search *s) {
    return s->ledger.domain->listed.is_whole ? s->ledger.count : INT32_MAX;
}
