#include "tuner/race.h"

#include <math.h>

#include "tuner/timer.h"

enum { MOST_FINALISTS = 10, LEAST_ROUNDS = 3, MOST_ROUNDS = 7 };

/* As multiples of the best time. */
#define BEYOND_DRIFT 3.0
#define PLAINLY_SLOW 1.2
#define WORTH_A_FINAL 1.1
#define WORTH_MORE_ROUNDS 1.03

/* Each change of pacer passes its noise on to all later scores, so it is changed seldom. */
#define WORTH_A_NEW_PACER 0.9

#define LEAST_GAIN 0.005
#define DEVIATIONS_IN_NOISE 2.5

static bool has_failed(const kg_entrant *entrant) {
    return isinf(entrant->score);
}

static kg_entrant *best_of(const kg_race *race, bool skip_finalists) {
    kg_entrant *best = NULL;
    for (kg_entrant *e = race->entrants; e; e = e->next)
        if (!has_failed(e) && !e->is_guest && !(skip_finalists && e->is_finalist) &&
            (!best || e->score <= best->score))
            best = e;
    return best;
}

static void enrol(kg_race *race, kg_entrant *entrant) {
    entrant->next = race->entrants;
    race->entrants = entrant;
    if (race->slowdown == 0)
        race->slowdown = 1;
}

void kg_race_admit(kg_race *race, kg_entrant *entrant) {
    entrant->score = entrant->time.median_us;
    enrol(race, entrant);
}

static kgen_status time_pacer(kg_race *race, int samples) {
    for (kg_entrant *best; (best = best_of(race, false));) {
        kg_entrant *pacer = race->pacer;
        if (!pacer || has_failed(pacer) || best->score < WORTH_A_NEW_PACER * pacer->score)
            pacer = race->pacer = best;
        KG_TRY(race->measure(race->context, pacer, samples));
        if (!has_failed(pacer)) {
            race->slowdown = pacer->time.least_us / pacer->score;
            break;
        }
    }
    return KGEN_OK;
}

static bool is_behind(const kg_race *race, const kg_entrant *entrant, double multiple) {
    const kg_entrant *best = best_of(race, false);
    return best && entrant->time.least_us > multiple * race->slowdown * best->score;
}

kgen_status kg_race_heat(kg_race *race, kg_entrant *entrant) {
    KG_TRY(race->measure(race->context, entrant, 1));
    if (has_failed(entrant))
        return KGEN_OK;
    if (is_behind(race, entrant, PLAINLY_SLOW) && !is_behind(race, entrant, BEYOND_DRIFT))
        KG_TRY(time_pacer(race, 1));
    if (!is_behind(race, entrant, PLAINLY_SLOW)) {
        KG_TRY(time_pacer(race, KG_RACE_SAMPLES));
        KG_TRY(race->measure(race->context, entrant, KG_RACE_SAMPLES));
    }
    enrol(race, entrant);
    if (!has_failed(entrant))
        entrant->score = entrant->time.least_us / race->slowdown;
    return KGEN_OK;
}

typedef struct {
    kg_entrant *entrant;
    double times[MOST_ROUNDS];
    int rounds;
} finalist;

typedef struct {
    finalist items[MOST_FINALISTS];
    int count, rounds;
} final;

static void draw_up(kg_race *race, final *f) {
    const kg_entrant *best = best_of(race, false);
    kg_entrant *next;
    *f = (final){0};
    for (kg_entrant *e = race->entrants; e; e = e->next)
        if (e->is_finalist && !has_failed(e))
            f->items[f->count++].entrant = e;
    while (f->count < MOST_FINALISTS && (next = best_of(race, true)) &&
           next->score <= WORTH_A_FINAL * best->score) {
        next->is_finalist = true;
        f->items[f->count++].entrant = next;
    }
}

static double median_of(double *values, int count) {
    return kg_summarise(values, count).median_us;
}

/* Takes out of each round how much slower than usual the device was in it. */
static void summarise(const final *f) {
    double slowdowns[MOST_ROUNDS], values[MOST_FINALISTS], usual[MOST_FINALISTS];
    int count = 0;
    const finalist *stayed[MOST_FINALISTS];
    for (const finalist *each = f->items; each < f->items + f->count; each++) {
        if (each->rounds < f->rounds)
            continue;
        finalist copy = *each;
        usual[count] = median_of(copy.times, copy.rounds);
        stayed[count++] = each;
    }
    for (int round = 0; round < f->rounds; round++) {
        for (int i = 0; i < count; i++)
            values[i] = stayed[i]->times[round] / usual[i];
        slowdowns[round] = count > 1 ? median_of(values, count) : 1;
    }
    for (const finalist *each = f->items; each < f->items + f->count; each++) {
        if (has_failed(each->entrant))
            continue;
        for (int round = 0; round < each->rounds; round++)
            values[round] = each->times[round] / slowdowns[round];
        each->entrant->time = kg_summarise(values, each->rounds);
        each->entrant->time.samples = each->rounds * KG_RACE_SAMPLES;
        /* Like the interquartile range, but one spike among three rounds does not widen it. */
        for (int round = 0; round < each->rounds; round++)
            values[round] = fabs(values[round] - each->entrant->time.median_us);
        each->entrant->noise_us = DEVIATIONS_IN_NOISE * median_of(values, each->rounds);
    }
}

static kg_entrant *leader_of(const final *f) {
    kg_entrant *leader = NULL;
    for (const finalist *each = f->items; each < f->items + f->count; each++)
        if (!has_failed(each->entrant) && !each->entrant->is_guest &&
            (!leader || each->entrant->time.median_us < leader->time.median_us))
            leader = each->entrant;
    return leader;
}

/* Back and forth, so that a steady drift favours no place in the order. */
static kgen_status run_round(kg_race *race, final *f, bool *has_run) {
    const kg_entrant *leader = f->rounds < LEAST_ROUNDS ? NULL : leader_of(f);
    finalist *runners[MOST_FINALISTS];
    int count = 0;
    for (finalist *each = f->items; each < f->items + f->count; each++)
        if (!has_failed(each->entrant) && each->rounds == f->rounds &&
            (!leader || each->entrant->time.least_us < WORTH_MORE_ROUNDS * leader->time.median_us))
            runners[count++] = each;
    if (!(*has_run = count > (leader ? 1 : 0)))
        return KGEN_OK;
    for (int i = 0; i < count; i++) {
        finalist *each = runners[f->rounds % 2 ? count - 1 - i : i];
        KG_TRY(race->measure(race->context, each->entrant, KG_RACE_SAMPLES));
        if (!has_failed(each->entrant))
            each->times[each->rounds++] = each->entrant->time.median_us;
    }
    f->rounds++;
    summarise(f);
    return KGEN_OK;
}

/* The shortlist was drawn up around the best, so it is drawn up again if any of it fails. */
kgen_status kg_race_final(kg_race *race, kg_entrant **fastest) {
    final f;
    for (bool has_lost_one = true; has_lost_one;) {
        draw_up(race, &f);
        for (bool has_run = true; has_run && f.rounds < MOST_ROUNDS;)
            KG_TRY(run_round(race, &f, &has_run));
        has_lost_one = false;
        for (int i = 0; i < f.count; i++)
            has_lost_one |= has_failed(f.items[i].entrant);
    }
    *fastest = leader_of(&f);
    return KGEN_OK;
}

int kg_race_final_length(const kg_race *race) {
    const kg_entrant *best = best_of(race, false);
    int count = 0;
    for (const kg_entrant *e = race->entrants; best && e; e = e->next)
        count += count < MOST_FINALISTS && e->score <= WORTH_A_FINAL * best->score;
    return (count + 1) * LEAST_ROUNDS + count / 2 * (MOST_ROUNDS - LEAST_ROUNDS);
}

bool kg_is_clear_gain(const kg_entrant *from, const kg_entrant *to) {
    double noise = fmax(LEAST_GAIN * from->time.median_us, hypot(from->noise_us, to->noise_us));
    return from->time.median_us - to->time.median_us > noise ||
           from->time.least_us > PLAINLY_SLOW * to->time.median_us;
}
