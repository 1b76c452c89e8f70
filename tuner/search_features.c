#include "tuner/search_features.h"

#include <math.h>

typedef struct {
    const kg_axis *axis;
    int index, used_count;
    bool is_used[KG_MAX_VALUES];
} axis_in_use;

typedef double measure(const axis_in_use *a, int choice);

static double rank_of(const axis_in_use *a, int choice) {
    int rank = 0;
    for (int i = 0; i < a->axis->count; i++)
        rank += a->is_used[i] && a->axis->values[i] < a->axis->values[choice];
    return rank;
}

static double magnitude_of(const axis_in_use *a, int choice) {
    double value = a->axis->values[choice];
    return copysign(fabs(value) < 1 ? fabs(value) : 1 + log2(fabs(value)), value);
}

static double is_power_of_two(const axis_in_use *a, int choice) {
    int exponent;
    return frexp(a->axis->values[choice], &exponent) == 0.5;
}

/* How many times 2 divides it, up to the widest wave. */
static double alignment_of(const axis_in_use *a, int choice) {
    int twos = 0;
    while (twos < 6 && fmod(a->axis->values[choice], 2 << twos) == 0)
        twos++;
    return twos;
}

static const struct {
    measure *of;
    double weight; /* beside 1 for a change of word */
} measures[] = {{magnitude_of, 0.6}, {rank_of, 0.3}, {alignment_of, 0.5}, {is_power_of_two, 0.4}};

_Static_assert((KG_COUNT(measures) + 1) * KG_MAX_PARAMS < KG_GP_MOST_FEATURES, "all must fit");

/* Scales the measure to run from 0 to 1. One that is constant makes no feature. */
static void add_measure(kg_features *f, const axis_in_use *a, measure *of, double weight) {
    double least = INFINITY, most = -INFINITY;
    for (int i = 0; i < a->axis->count; i++) {
        least = a->is_used[i] ? fmin(least, of(a, i)) : least;
        most = a->is_used[i] ? fmax(most, of(a, i)) : most;
    }
    if (most <= least)
        return;
    kg_feature *feature = &f->items[f->count];
    *feature = (kg_feature){.axis = a->index, .when_inactive = 0.5f};
    for (int i = 0; i < a->axis->count; i++)
        feature->of_value[i] = (float)((of(a, i) - least) / (most - least));
    f->usual_weights[f->count++] = weight;
}

/* No difference counts for more than 1, so the value's position tells only whether it is equal. */
static void add_identity(kg_features *f, const axis_in_use *a, double weight) {
    kg_feature *feature = &f->items[f->count];
    *feature = (kg_feature){.axis = a->index, .when_inactive = -1};
    for (int i = 0; i < a->axis->count; i++)
        feature->of_value[i] = (float)i;
    f->usual_weights[f->count++] = weight;
}

/* The fewer numbers a param has, the likelier they are to name methods and not amounts. */
static void add_axis(kg_features *f, const axis_in_use *a) {
    bool is_ordered = a->axis->values && a->used_count > 2;
    add_identity(f, a, is_ordered ? 0.1 + 0.5 / (a->used_count - 1) : 1);
    for (int i = 0; is_ordered && i < KG_COUNT(measures); i++)
        add_measure(f, a, measures[i].of, measures[i].weight);
}

static double guessed_speed(const kg_features *f, const kg_entry *entry) {
    return entry->traits.guess > 0 ? f->least_guess / entry->traits.guess : f->mean_speed;
}

static void add_guess(kg_features *f, const kg_ledger *l) {
    const kg_entry *end = l->entries + l->domain->listed.count;
    double count = 0, sum = 0, squares = 0;
    f->least_guess = INFINITY;
    for (const kg_entry *e = l->entries; e < end; e++)
        if (e->traits.guess > 0)
            f->least_guess = fmin(f->least_guess, e->traits.guess);
    for (const kg_entry *e = l->entries; e < end; e++) {
        if (e->traits.guess > 0) {
            count++;
            sum += guessed_speed(f, e);
            squares += guessed_speed(f, e) * guessed_speed(f, e);
        }
    }
    if (count == 0)
        return;
    f->mean_speed = sum / count;
    f->speed_deviation = sqrt(fmax(0, squares / count - f->mean_speed * f->mean_speed));
    f->has_guess = f->speed_deviation > 1e-4;
    if (f->has_guess)
        f->usual_weights[f->count++] = 1;
}

void kg_features_choose(const kg_ledger *l, kg_features *f) {
    const kg_domain *d = l->domain;
    for (int p = 0; p < d->axis_count; p++) {
        axis_in_use a = {.axis = &d->axes[p], .index = p};
        for (const kg_point *at = d->listed.points; at < d->listed.points + d->listed.count; at++)
            a.is_used[at->choice[p]] = true;
        for (int i = 0; i < a.axis->count; i++) {
            a.is_used[i] |= !d->listed.is_whole;
            a.used_count += a.is_used[i];
        }
        if (a.used_count > 1) {
            f->varying_axes[f->varying_count++] = p;
            add_axis(f, &a);
        }
    }
    add_guess(f, l);
    /* So that two random points are about as far apart however many params there are. */
    for (int i = 0; i < f->count; i++)
        f->usual_weights[i] /= fmax(1, f->varying_count);
}

void kg_features_of(const kg_features *f, const kg_entry *entry, kg_gp_input *input) {
    *input = (kg_gp_input){0};
    for (int i = 0; i < f->count - f->has_guess; i++) {
        const kg_feature *feature = &f->items[i];
        input->features[i] = entry->traits.inactive >> feature->axis & 1
                                 ? feature->when_inactive
                                 : feature->of_value[entry->point.choice[feature->axis]];
    }
    if (f->has_guess) {
        input->hint = (guessed_speed(f, entry) - f->mean_speed) / f->speed_deviation;
        input->features[f->count - 1] = (float)(input->hint / 4); /* spans about 1, as all do */
    }
}
