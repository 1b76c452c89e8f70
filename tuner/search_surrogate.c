#include "tuner/search_surrogate.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"

/* A pick's time grows with the square of the trials that are modelled, so they are limited. */
enum { MOST_PASSED = 128, MOST_FAILED = 28, MOST_PENDING = 100, FEW_TRIALS = 48 };
_Static_assert(MOST_PASSED + MOST_FAILED + MOST_PENDING <= KG_GP_MOST_INPUTS, "all must fit");

#define RANK_SHARE 0.03
#define MOST_LEAD 0.5        /* of the best trial over the first quartile, as a logarithm */
#define FAILURE_VALUE (-1.0) /* a deviation under the mean */

kgen_status kg_surrogate_open(kg_arena *arena, const kg_ledger *ledger, kg_surrogate *s) {
    s->ledger = ledger;
    KG_KEEP(s->passed, kg_arena_array(arena, (size_t)ledger->capacity, sizeof(void *)));
    kg_features_choose(ledger, &s->features);
    return kg_gp_open(arena, s->features.usual_weights, s->features.count, &s->gp);
}

static kg_gp_input input_of(const kg_surrogate *s, kg_entry *entry) {
    kg_gp_input input;
    kg_features_of(&s->features, kg_ledger_describe(s->ledger, entry), &input);
    return input;
}

static int compare_times(const void *a, const void *b) {
    const kg_entry *x = *(kg_entry *const *)a, *y = *(kg_entry *const *)b;
    return x->time != y->time ? (x->time > y->time) - (x->time < y->time) : (x > y) - (x < y);
}

/* Puts those to be modelled first, fastest first, and gives their count. Of too many, half are the
 * fastest and half a fresh sample of the others. */
static int choose_passed(kg_surrogate *s, uint64_t *random) {
    qsort(s->passed, (size_t)s->passed_count, sizeof(void *), compare_times);
    if (s->passed_count <= MOST_PASSED)
        return s->passed_count;
    for (int i = MOST_PASSED / 2; i < MOST_PASSED; i++) {
        int other = i + kg_random_below(random, s->passed_count - i);
        kg_entry *swapped = s->passed[i];
        s->passed[i] = s->passed[other];
        s->passed[other] = swapped;
    }
    qsort(s->passed, MOST_PASSED, sizeof(void *), compare_times);
    return MOST_PASSED;
}

/* A value is mostly a speed, so that very slow trials do not swamp the differences between fast
 * ones. It is a root of the speed if the best is so far ahead that the others would look alike.
 * A little of it is a rank, which keeps apart the trials on a plateau. */
static void add_passed(kg_surrogate *s, int count) {
    double values[MOST_PASSED] = {0}, mean = 0, variance = 0;
    double lead = log(s->passed[count / 4]->time / s->passed[0]->time);
    double power = lead > MOST_LEAD ? MOST_LEAD / lead : 1;
    for (int i = 0, rank = 0; i < count; i++) {
        rank = s->passed[i]->time > s->passed[rank]->time ? i : rank;
        values[i] = pow(s->passed[0]->time / s->passed[i]->time, power) +
                    RANK_SHARE * log((count - rank - 0.5) / (rank + 0.5));
        mean += values[i] / count;
    }
    for (int i = 0; i < count; i++)
        variance += (values[i] - mean) * (values[i] - mean) / count;
    double deviation = sqrt(variance) + 1e-9;
    for (int i = 0; i < count; i++) {
        kg_gp_input input = input_of(s, s->passed[i]);
        kg_gp_add(s->gp, &input, (values[i] - mean) / deviation);
    }
    s->best = (values[0] - mean) / deviation;
}

/* The latest failures count as poor, and pending trials as just what is expected of them. Either
 * way a trial near one is worth less. The process learns no weights from these. */
static void add_untimed(kg_surrogate *s, bool failed, int most) {
    for (int i = s->ledger->claim_count - 1; i >= 0 && most > 0; i--) {
        kg_entry *entry = s->ledger->claims[i];
        if (entry->is_reported != failed || (failed && isfinite(entry->time)))
            continue;
        kg_gp_input input = input_of(s, entry);
        double value = fmin(kg_gp_predict(s->gp, &input).mean, failed ? FAILURE_VALUE : INFINITY);
        kg_gp_add(s->gp, &input, value);
        s->best = fmax(s->best, value);
        most--;
    }
}

void kg_surrogate_update(kg_surrogate *s, uint64_t *random) {
    const kg_ledger *l = s->ledger;
    int reports = 0;
    s->passed_count = 0;
    for (int i = 0; i < l->claim_count; i++) {
        reports += l->claims[i]->is_reported;
        if (l->claims[i]->is_reported && isfinite(l->claims[i]->time))
            s->passed[s->passed_count++] = l->claims[i];
    }
    int count = choose_passed(s, random);
    kg_gp_clear(s->gp);
    add_passed(s, count);
    /* The weights carry over from pick to pick, so a few steps keep up with the trials. */
    for (int steps = count < FEW_TRIALS ? 3 : 1; steps > 0 && reports > s->reports_learnt; steps--)
        kg_gp_learn(s->gp);
    s->reports_learnt = reports;
    add_untimed(s, true, MOST_FAILED + MOST_PASSED - count);
    add_untimed(s, false, MOST_PENDING);
}

/* The expected gain over the best. Kernels' times hold more surprises than a normal law allows, so
 * every other pick doubles the deviation. */
double kg_surrogate_promise(const kg_surrogate *s, const kg_entry *entry) {
    kg_gp_input input;
    kg_features_of(&s->features, entry, &input);
    kg_belief belief = kg_gp_predict(s->gp, &input);
    double deviation = belief.deviation * (1 + s->ledger->claim_count % 2) + 1e-6;
    double z = (belief.mean - s->best) / deviation;
    if (z < -30) /* the gain would round to 0 */
        return z;
    return deviation * (z * erfc(-z * M_SQRT1_2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
}
