#include "tuner/search_opening.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_GUESSED = KG_SPACE_MAX_POINTS,
    MOST_COMPARED = KG_SPACE_MAX_POINTS,
    FAVOURITES_A_PICK = 4
};

static int compare_guesses(const void *a, const void *b) {
    const kg_entry *x = *(kg_entry *const *)a, *y = *(kg_entry *const *)b;
    float first = x->traits.guess, second = y->traits.guess;
    if (first == second)
        return (x > y) - (x < y);
    return second == 0 || (first != 0 && first < second) ? -1 : 1;
}

kgen_status kg_opening_open(kg_arena *arena, const kg_ledger *ledger, kg_opening *o) {
    int listed = ledger->domain->listed.count;
    int described = listed < MOST_GUESSED ? listed : MOST_GUESSED;
    *o = (kg_opening){.ledger = ledger};
    KG_KEEP(o->ranking, kg_arena_array(arena, (size_t)listed + 1, sizeof(void *)));
    for (int i = 0; i < listed; i++)
        o->ranking[i] = &ledger->entries[i];
    for (int i = 0; i < described; i++)
        o->guessed += kg_ledger_describe(ledger, o->ranking[i])->traits.guess > 0;
    qsort(o->ranking, (size_t)described, sizeof(void *), compare_guesses);
    return KGEN_OK;
}

void kg_opening_recount(kg_opening *o) {
    o->first_unclaimed = o->claims_counted = 0;
    memset(o->uses, 0, sizeof o->uses);
}

const kg_entry *kg_opening_favourite(kg_opening *o) {
    int listed = o->ledger->domain->listed.count;
    while (o->first_unclaimed < listed && o->ranking[o->first_unclaimed]->is_claimed)
        o->first_unclaimed++;
    return o->first_unclaimed < listed ? o->ranking[o->first_unclaimed] : NULL;
}

/* The first param weighs most: it tends to choose the algorithm. */
static double novelty(const kg_opening *o, const kg_point *point) {
    int axes = o->ledger->domain->axis_count;
    double sum = 0;
    for (int p = 0; p < axes; p++)
        sum += (p == 0 ? axes : 1.0) / (1 + o->uses[p][point->choice[p]]);
    return sum;
}

static const kg_entry *most_novel_of_first(kg_opening *o, int compared) {
    const kg_ledger *l = o->ledger;
    for (; o->claims_counted < l->claim_count; o->claims_counted++)
        for (int p = 0; p < l->domain->axis_count; p++)
            o->uses[p][l->claims[o->claims_counted]->point.choice[p]]++;
    const kg_entry *best = kg_opening_favourite(o);
    double most = 0;
    for (int i = o->first_unclaimed; i < l->domain->listed.count && compared > 0; i++) {
        if (o->ranking[i]->is_claimed)
            continue;
        compared--;
        double score = novelty(o, &o->ranking[i]->point);
        if (score > most) {
            most = score;
            best = o->ranking[i];
        }
    }
    return best;
}

const kg_entry *kg_opening_novel(kg_opening *o) {
    return most_novel_of_first(o, MOST_COMPARED);
}

const kg_entry *kg_opening_pick(kg_opening *o) {
    int turn = o->picks++;
    if (turn % 3 == 2)
        return kg_opening_novel(o);
    if (o->guessed == 0) /* then the ranking is a shuffle */
        return kg_opening_favourite(o);
    return most_novel_of_first(o, 1 + turn * (FAVOURITES_A_PICK + o->guessed / 256));
}
