#include "tuner/search_guide.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

/* How many points one pick considers, of each kind. */
enum { MOST_NEIGHBOURS = 96, MUTANTS = 64, LISTED = 128, FRESH = 32, MOST_CLIMBS = 3 };

enum { PICKS_FOR_ONE_LOCAL = 4, MOST_WANDERED = 1 << 16 };

kgen_status kg_guide_open(kg_arena *arena, const kg_ledger *ledger, uint64_t seed, kg_guide *g) {
    g->ledger = ledger;
    g->random = seed;
    g->is_done_wandering = ledger->domain->listed.is_whole;
    return kg_surrogate_open(arena, ledger, &g->surrogate);
}

/* The unclaimed point of the space at or near this one, or NULL. `spare` holds an unlisted one. */
static kg_entry *settle(const kg_guide *g, kg_point point, kg_entry *spare) {
    const kg_domain *d = g->ledger->domain;
    kg_entry *entry = kg_ledger_find(g->ledger, &point);
    if (!entry && d->mend && d->mend(d->context, &point)) {
        *spare = (kg_entry){.point = point};
        entry = kg_ledger_find(g->ledger, &point);
        entry = entry || d->listed.is_whole ? entry : spare;
    }
    return entry && !entry->is_claimed ? entry : NULL;
}

static bool is_first_sight(kg_guide *g, const kg_point *point) {
    uint64_t hash = kg_point_hash(point), *seen = &g->seen[hash % KG_GUIDE_SEEN];
    bool is_first = *seen != hash;
    *seen = hash;
    return is_first;
}

static void consider(kg_guide *g, kg_point point) {
    kg_entry spare, *entry = is_first_sight(g, &point) ? settle(g, point, &spare) : NULL;
    if (!entry ||
        (memcmp(&point, &entry->point, sizeof point) != 0 && !is_first_sight(g, &entry->point)))
        return;
    double promise = kg_surrogate_promise(&g->surrogate, kg_ledger_describe(g->ledger, entry));
    int at = g->shortlisted;
    for (; at > 0 && promise > g->shortlist[at - 1].promise; at--)
        g->shortlist[at] = g->shortlist[at - 1];
    g->shortlist[at] = (kg_prospect){entry->point, promise};
    g->shortlisted += g->shortlisted < KG_GUIDE_SHORTLIST;
}

/* Those that differ in one param: all of them, or a sample if they are many. */
static void consider_neighbours(kg_guide *g, kg_point centre) {
    const kg_domain *d = g->ledger->domain;
    int all = 0;
    for (int p = 0; p < d->axis_count; p++)
        all += d->axes[p].count - 1;
    for (int p = 0; p < d->axis_count; p++) {
        kg_point point = centre;
        for (int i = 0; i < d->axes[p].count; i++) {
            point.choice[p] = (uint8_t)i;
            if (abs(i - centre.choice[p]) == 1 ||
                kg_random_below(&g->random, all) < MOST_NEIGHBOURS)
                consider(g, point);
        }
    }
}

/* Sets two to four params, each to any value or to the mate's. */
static kg_point mutant_of(kg_guide *g, kg_point point, const kg_point *mate) {
    const kg_features *f = &g->surrogate.features;
    for (int changes = 2 + kg_random_below(&g->random, 3); changes > 0 && f->varying_count;
         changes--) {
        int p = f->varying_axes[kg_random_below(&g->random, f->varying_count)];
        point.choice[p] =
            kg_random_below(&g->random, 2)
                ? mate->choice[p]
                : (uint8_t)kg_random_below(&g->random, g->ledger->domain->axes[p].count);
    }
    return point;
}

static kg_point random_point(kg_guide *g) {
    const kg_domain *d = g->ledger->domain;
    kg_point point = {{0}};
    for (int p = 0; p < d->axis_count; p++)
        point.choice[p] = (uint8_t)kg_random_below(&g->random, d->axes[p].count);
    return point;
}

static void consider_far_points(kg_guide *g) {
    const kg_space *listed = &g->ledger->domain->listed;
    for (int i = 0; i < LISTED && i < listed->count; i++) {
        g->next_listed = (g->next_listed + 1) % listed->count;
        consider(g, g->ledger->entries[g->next_listed].point);
    }
    for (int i = 0; i < FRESH && !listed->is_whole; i++)
        consider(g, random_point(g));
}

static const kg_point *random_leader(kg_guide *g) {
    const kg_surrogate *s = &g->surrogate;
    int leaders = s->passed_count < KG_SURROGATE_LEADERS ? s->passed_count : KG_SURROGATE_LEADERS;
    return &s->passed[kg_random_below(&g->random, leaders)]->point;
}

bool kg_guide_pick(kg_guide *g, kg_point *point) {
    kg_surrogate_update(&g->surrogate, &g->random);
    kg_prospect earlier[KG_GUIDE_SHORTLIST];
    int earlier_count = g->shortlisted;
    memcpy(earlier, g->shortlist, sizeof earlier);
    memset(g->seen, 0, sizeof g->seen);
    g->shortlisted = 0;

    consider_neighbours(g, g->surrogate.passed[0]->point);
    /* Else the unknown can outbid the last step to a sharp optimum for a long time. */
    if (g->ledger->claim_count % PICKS_FOR_ONE_LOCAL == 0 && g->shortlisted > 0) {
        *point = g->shortlist[0].point;
        return true;
    }
    for (int i = 0; i < earlier_count; i++)
        consider(g, earlier[i].point);
    consider_neighbours(g, *random_leader(g));
    for (int i = 0; i < MUTANTS; i++) {
        const kg_point *parent = random_leader(g);
        consider(g, mutant_of(g, *parent, random_leader(g)));
    }
    consider_far_points(g);
    for (int climbs = 0; climbs < MOST_CLIMBS && g->shortlisted > 0; climbs++) {
        *point = g->shortlist[0].point;
        consider_neighbours(g, *point);
        if (memcmp(point, &g->shortlist[0].point, sizeof *point) == 0)
            break;
    }
    *point = g->shortlist[0].point;
    return g->shortlisted > 0;
}

bool kg_guide_wander(kg_guide *g, kg_point *point) {
    const kg_ledger *l = g->ledger;
    for (int i = 0; i < MOST_WANDERED && !g->is_done_wandering; i++) {
        kg_point start = random_point(g);
        if (i % 4 > 0 && l->claim_count > 0) {
            const kg_point *parent = &l->claims[kg_random_below(&g->random, l->claim_count)]->point;
            start = mutant_of(g, *parent, &start);
        }
        kg_entry spare, *entry = settle(g, start, &spare);
        if (entry) {
            *point = entry->point;
            return true;
        }
    }
    g->is_done_wandering = true;
    return false;
}
