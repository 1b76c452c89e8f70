#include "tuner/search_surrogate.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"

enum { MOST_PASSED = 144, MOST_FAILED = 48 };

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

static void add_passed(kg_surrogate *s, uint64_t *random) {
    int count = s->passed_count < MOST_PASSED ? s->passed_count : MOST_PASSED;
    for (int i = MOST_PASSED / 2; i < count && count < s->passed_count; i++) {
        int other = i + kg_random_below(random, s->passed_count - i);
        kg_entry *swapped = s->passed[i];
        s->passed[i] = s->passed[other];
        s->passed[other] = swapped;
    }
    double values[MOST_PASSED], mean = 0, variance = 0;
    for (int i = 0; i < count; i++) {
        values[i] = s->passed[0]->time / s->passed[i]->time;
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
    s->poor = (values[(count - 1) / 2] - mean) / deviation;
}

static void add_untimed(kg_surrogate *s, kg_entry *entry) {
    kg_gp_input input = input_of(s, entry);
    kg_belief b = kg_gp_predict(s->gp, &input);
    double value = entry->is_reported ? fmin(b.mean, s->poor) : b.mean;
    kg_gp_add(s->gp, &input, value);
    s->best = fmax(s->best, value);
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
    qsort(s->passed, (size_t)s->passed_count, sizeof(void *), compare_times);
    kg_gp_clear(s->gp);
    add_passed(s, random);
    int steps = reports == s->reports_learnt ? 0 : s->passed_count < 48 ? 3 : 1;
    for (int i = 0; i < steps; i++)
        kg_gp_learn(s->gp);
    s->reports_learnt = reports;
    for (int i = l->claim_count - 1, failed = 0; i >= 0 && failed < MOST_FAILED; i--)
        if (l->claims[i]->is_reported && !isfinite(l->claims[i]->time))
            add_untimed(s, l->claims[i]), failed++;
    for (int i = l->claim_count - 1, pending = 0; i >= 0 && pending < 100; i--)
        if (!l->claims[i]->is_reported)
            add_untimed(s, l->claims[i]), pending++;
}

double kg_surrogate_promise(const kg_surrogate *s, const kg_entry *entry) {
    kg_gp_input input;
    kg_features_of(&s->features, entry, &input);
    kg_belief b = kg_gp_predict(s->gp, &input);
    double deviation = b.deviation + 1e-6, z = (b.mean - s->best) / deviation;
    return z < -30 ? z
                   : deviation * (z * erfc(-z * M_SQRT1_2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
}
