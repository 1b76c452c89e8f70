/* The race, on a simulated device whose speed drifts and whose times have spikes. */
#include <math.h>

#include "base/random.h"
#include "tests/support/support.h"
#include "tuner/race.h"
#include "tuner/timer.h"

enum { ENTRANTS = 120, SEEDS = 300 };

typedef struct {
    kg_entrant entrant;
    double true_us;
    int samples_taken, samples_until_failure;
} runner;

typedef struct {
    uint64_t random;
    double drift, spike_share, noise;
    double clock, period, step_at;
    runner runners[ENTRANTS];
    kg_race race;
} track;

static double uniform(track *t) {
    return (double)(kg_random(&t->random) >> 11) * 0x1p-53;
}

/* The device warms up, swings about its speed, and at some point is throttled. */
static double take_sample(track *t, const runner *r) {
    double now = t->clock++;
    double drift = 1 - exp(-now / 300) + sin(2 * M_PI * now / t->period) / 2 + (now > t->step_at);
    double spike = uniform(t) < t->spike_share ? 1.1 + 3 * uniform(t) : 1;
    double noise = t->noise * (uniform(t) + uniform(t) + uniform(t) - 1.5) * 2;
    return r->true_us * (1 + t->drift * drift) * spike * (1 + noise);
}

/* As the timer does, it counts the run that warms up towards the least time only. */
static kgen_status measure(void *context, kg_entrant *entrant, int count) {
    runner *r = (runner *)entrant;
    double samples[KG_MAX_SAMPLES], warm_up = take_sample(context, r);
    for (int i = 0; i < count; i++)
        samples[i] = take_sample(context, r);
    entrant->time = kg_summarise(samples, count);
    entrant->time.least_us = fmin(entrant->time.least_us, warm_up);
    r->samples_taken += count;
    if (r->samples_until_failure && r->samples_taken >= r->samples_until_failure)
        entrant->score = INFINITY;
    return KGEN_OK;
}

/* The best takes 100 us, and a dozen others are within 10% of it. */
static void lay_out(track *t, uint64_t seed) {
    t->random = seed;
    t->period = 400 + 2000 * uniform(t);
    t->step_at = 1200 * uniform(t);
    t->race = (kg_race){measure, .context = t};
    for (int i = 0; i < ENTRANTS; i++)
        t->runners[i].true_us = 101 + 300 * pow(uniform(t), 1.5);
    t->runners[kg_random_below(&t->random, ENTRANTS)].true_us = 100;
}

static const runner *run_race(track *t) {
    kg_entrant *fastest;
    for (int i = 0; i < ENTRANTS; i++)
        assert_ok(kg_race_heat(&t->race, &t->runners[i].entrant));
    t->runners[0].entrant.is_finalist = true;
    assert_ok(kg_race_final(&t->race, &fastest));
    return (runner *)fastest;
}

static const runner *take_each_at_its_word(track *t) {
    runner *best = t->runners;
    for (runner *r = t->runners; r < t->runners + ENTRANTS; r++) {
        assert_ok(measure(t, &r->entrant, KG_RACE_SAMPLES));
        best = r->entrant.time.median_us < best->entrant.time.median_us ? r : best;
    }
    return best;
}

static void under_drift_and_spikes_the_choice_is_within_two_percent(void **state) {
    (void)state;
    int misled = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        track t = {.drift = 0.2, .spike_share = 0.08, .noise = 0.005}, plain = t;
        lay_out(&t, seed);
        lay_out(&plain, seed);
        double chosen = run_race(&t)->true_us;
        if (chosen > 102)
            fail_msg("with seed %d the choice takes %.1f us, the best 100", (int)seed, chosen);
        misled += take_each_at_its_word(&plain)->true_us > 102;
    }
    assert_true(misled > SEEDS / 3); /* or the disturbance would prove nothing */
}

static void a_plainly_slow_entrant_gets_one_sample(void **state) {
    (void)state;
    track t = {.noise = 0.005};
    lay_out(&t, 1);
    t.runners[0].true_us = 100;
    run_race(&t);
    for (const runner *r = t.runners; r < t.runners + ENTRANTS; r++) {
        if (r->true_us > 125)
            assert_int_equal(r->samples_taken, 1);
        if (r->true_us < 101.5)
            assert_true(r->samples_taken > 3 * KG_RACE_SAMPLES);
    }
}

static int count_replacements(double default_us, double spike_share) {
    int replaced = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        track t = {.drift = 0.05, .spike_share = spike_share, .noise = 0.01};
        lay_out(&t, seed);
        t.runners[0].true_us = default_us;
        for (int i = 1; i < 8; i++)
            t.runners[i].true_us = 100;
        const runner *fastest = run_race(&t);
        replaced += kg_is_clear_gain(&t.runners[0].entrant, &fastest->entrant);
    }
    return replaced;
}

static void the_default_gives_way_to_a_gain_and_not_to_noise(void **state) {
    (void)state;
    assert_in_range(count_replacements(100, 0.02), 0, SEEDS / 10);
    assert_in_range(count_replacements(104, 0.02), SEEDS * 95 / 100, SEEDS);
    assert_int_equal(count_replacements(115, 0.08), SEEDS);
    assert_int_equal(count_replacements(4000, 0.4), SEEDS);
}

static void one_that_fails_at_any_moment_does_not_win(void **state) {
    (void)state;
    for (int samples = 1; samples < 12; samples++) {
        track t = {0};
        lay_out(&t, 2);
        for (int i = 0; i < ENTRANTS; i++) {
            bool is_flaky = t.runners[i].true_us < 150;
            t.runners[i].samples_until_failure = is_flaky ? samples : 0;
        }
        t.runners[ENTRANTS / 2] = (runner){.true_us = 150};
        const runner *fastest = run_race(&t);
        assert_false(isinf(fastest->entrant.score));
        assert_true(fastest->true_us <= 150);
    }
}

static void a_summary_ignores_outliers(void **state) {
    (void)state;
    kg_time odd = kg_summarise((double[]){900, 3, 1, 4, 2}, 5);
    kg_time even = kg_summarise((double[]){4, 2}, 2);
    assert_true(odd.median_us == 3 && odd.spread_us == 2 && odd.samples == 5 && odd.least_us == 1);
    assert_true(even.median_us == 3 && even.spread_us == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_drift_and_spikes_the_choice_is_within_two_percent),
        cmocka_unit_test(a_plainly_slow_entrant_gets_one_sample),
        cmocka_unit_test(the_default_gives_way_to_a_gain_and_not_to_noise),
        cmocka_unit_test(one_that_fails_at_any_moment_does_not_win),
        cmocka_unit_test(a_summary_ignores_outliers),
    };
    return run_test_group(tests);
}
