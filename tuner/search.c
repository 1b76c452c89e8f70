#include "tuner/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

enum { SPREAD_FIRST = 12, FOLLOWED_LEADERS = 3, MAX_OUTSIDERS = 8 };

struct kg_search {
    const kg_template *t;
    kg_point *points; /* the untried ones, then the tried ones */
    int untried, count, capacity;
    int uses[KG_MAX_PARAMS][KG_MAX_VALUES];
    struct {
        kg_point point;
        double time;
    } leaders[KG_SEARCH_LEADERS + 1];
    int leader_count;
    uint64_t random;
};

kgen_status kg_search_open(kg_arena *arena, const kg_search_request *r, kg_search **out) {
    kg_search *s;
    kg_space listed, *space = &listed;
    KG_TRY(kg_space_build(arena, r->t, r->target, r->problem, r->seed, space));
    KG_NEW(arena, s, 1);
    s->t = r->t;
    s->untried = s->count = space->count;
    s->capacity = space->count + MAX_OUTSIDERS;
    s->random = r->seed;
    KG_NEW(arena, s->points, s->capacity);
    memcpy(s->points, space->points, (size_t)space->count * sizeof(kg_point));
    *out = s;
    return KGEN_OK;
}

static int param_count(const kg_search *s) {
    return s->t->params.end - s->t->params.first;
}

bool kg_search_claim(kg_search *s, const kg_point *point) {
    kg_point claimed = *point;
    int at = 0;
    while (at < s->count && memcmp(&s->points[at], &claimed, sizeof claimed) != 0)
        at++;
    if (at >= s->untried && at < s->count)
        return false;
    if (at < s->untried) {
        s->points[at] = s->points[--s->untried];
        s->points[s->untried] = claimed;
    } else if (s->count < s->capacity) {
        s->points[s->count++] = claimed;
    }
    for (int p = 0; p < param_count(s); p++)
        s->uses[p][claimed.choice[p]]++;
    return true;
}

/* The first param weighs most: it tends to choose the algorithm. */
static double novelty(const kg_search *s, const kg_point *point) {
    double sum = 0;
    for (int p = 0; p < param_count(s); p++)
        sum += (p == 0 ? param_count(s) : 1.0) / (1 + s->uses[p][point->choice[p]]);
    return sum;
}

static double distance(const kg_search *s, const kg_point *a, const kg_point *b) {
    double sum = 0;
    for (int p = 0; p < param_count(s); p++) {
        int steps = abs(a->choice[p] - b->choice[p]);
        if (steps > 0)
            sum += s->t->variables[s->t->params.first + p].is_word ? 1 : 0.5 + 0.5 * steps;
    }
    return sum;
}

bool kg_search_next(kg_search *s, kg_point *point) {
    if (s->untried == 0)
        return false;
    const kg_point *leader = NULL;
    int followed = s->leader_count < FOLLOWED_LEADERS ? s->leader_count : FOLLOWED_LEADERS;
    if (s->count - s->untried >= SPREAD_FIRST && followed > 0 && kg_random_below(&s->random, 3))
        leader = &s->leaders[kg_random_below(&s->random, followed)].point;

    double best = -INFINITY;
    for (const kg_point *p = s->points; p < s->points + s->untried; p++) {
        double tie_breaker = 1e-9 * kg_random_below(&s->random, 1000);
        double score = (leader ? -distance(s, leader, p) : novelty(s, p)) + tie_breaker;
        if (score > best) {
            best = score;
            *point = *p;
        }
    }
    return kg_search_claim(s, point);
}

void kg_search_report(kg_search *s, const kg_point *point, double time) {
    if (isinf(time))
        return;
    int at = s->leader_count;
    for (; at > 0 && time < s->leaders[at - 1].time; at--)
        s->leaders[at] = s->leaders[at - 1];
    s->leaders[at].point = *point;
    s->leaders[at].time = time;
    s->leader_count += s->leader_count < KG_SEARCH_LEADERS;
}

int kg_search_leaders(const kg_search *s, kg_point leaders[KG_SEARCH_LEADERS]) {
    for (int i = 0; i < s->leader_count; i++)
        leaders[i] = s->leaders[i].point;
    return s->leader_count;
}

int kg_search_size(const kg_search *s) {
    return s->count;
}
