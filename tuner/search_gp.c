#include "tuner/search_gp.h"

#include <math.h>
#include <string.h>

/* Loops go over whole groups of lanes, in arrays padded with zeros, so that compilers vectorise. */
enum { LANES = 8, FEATURE_LANES = 4, MOST = KG_GP_MOST_INPUTS };
_Static_assert(KG_GP_MOST_FEATURES % FEATURE_LANES == 0 && MOST % LANES == 0, "padding must fit");

#define LEVEL_VARIANCE 1.0
#define USUAL_HINT_SHARE 0.5
#define HINT_SHARE_VARIANCE 0.25
#define LEAST_NOISE 1e-4
#define LEAST_STEP 0.05
#define MOST_STEP 0.5

/* A positive number with a log-normal prior, moved by resilient propagation: the step grows while
 * the slope keeps its sign, and shrinks when it turns. */
typedef struct {
    double value, usual, log_deviation;
    double step, last_slope;
} learnt;

struct kg_gp {
    learnt signal, noise, learnt_weights[KG_GP_MOST_FEATURES];
    float weights[KG_GP_MOST_FEATURES];
    int feature_count, count;
    kg_gp_input inputs[MOST];
    double values[MOST];
    double whitener[MOST][MOST]; /* the inverse of the covariance's Cholesky factor */
    double coefficients[MOST];   /* the covariance's inverse, times the values less their priors */
    float closeness[MOST][MOST]; /* the signal's part of the covariance, below the diagonal */
};

static learnt starting_at(double usual, double log_deviation) {
    return (learnt){usual, usual, log_deviation, .step = 0.3};
}

/* `slope` is that of the log likelihood by the logarithm of the value. */
static void climb(learnt *l, double slope) {
    slope -= log(l->value / l->usual) / (l->log_deviation * l->log_deviation);
    l->step =
        slope * l->last_slope < 0 ? fmax(LEAST_STEP, l->step / 2) : fmin(MOST_STEP, l->step * 1.3);
    l->value *= exp(copysign(l->step, slope));
    l->last_slope = slope;
}

kgen_status kg_gp_open(kg_arena *arena, const double *usual_weights, int feature_count,
                       kg_gp **out) {
    kg_gp *gp;
    KG_NEW(arena, gp, 1);
    gp->feature_count = feature_count;
    gp->signal = starting_at(1, 1);
    gp->noise = starting_at(0.01, 1);
    for (int f = 0; f < feature_count; f++) {
        gp->learnt_weights[f] = starting_at(usual_weights[f], 0.8);
        gp->weights[f] = (float)usual_weights[f];
    }
    *out = gp;
    return KGEN_OK;
}

static double dot(const double *a, const double *b, int count) {
    double s[LANES] = {0};
    for (int i = 0; i < count; i += LANES)
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            s[lane] += a[i + lane] * b[i + lane];
    return ((s[0] + s[2]) + (s[4] + s[6])) + ((s[1] + s[3]) + (s[5] + s[7]));
}

static void add_multiple(double *restrict sum, double factor, const double *restrict a, int count) {
    for (int i = 0; i < count; i += LANES)
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            sum[i + lane] += factor * a[i + lane];
}

/* The lesser of 1 and how far apart they are, with no branch. */
static inline float difference(float a, float b) {
    float apart = fabsf(a - b);
    return (apart + 1 - fabsf(apart - 1)) / 2;
}

static float closeness(const kg_gp *gp, const float *a, const float *b) {
    float s[FEATURE_LANES] = {0};
    for (int f = 0; f < gp->feature_count; f += FEATURE_LANES)
        for (int lane = 0; lane < FEATURE_LANES; lane++)
            s[lane] += gp->weights[f + lane] * difference(a[f + lane], b[f + lane]);
    float distance = (s[0] + s[2]) + (s[1] + s[3]);
    return (float)gp->signal.value * expf(-distance);
}

static double trend_covariance(const kg_gp_input *a, const kg_gp_input *b) {
    return LEVEL_VARIANCE + HINT_SHARE_VARIANCE * a->hint * b->hint;
}

/* Also gives the input's closeness to each earlier one, and its covariances whitened. */
static kg_belief relate(const kg_gp *gp, const kg_gp_input *input, float *close, double *whitened) {
    double covariances[MOST] = {0}, variance = gp->signal.value + trend_covariance(input, input);
    for (int i = 0; i < gp->count; i++) {
        close[i] = closeness(gp, input->features, gp->inputs[i].features);
        covariances[i] = close[i] + trend_covariance(input, &gp->inputs[i]);
    }
    for (int i = 0; i < gp->count; i++) {
        whitened[i] = dot(gp->whitener[i], covariances, i + 1);
        variance -= whitened[i] * whitened[i];
    }
    return (kg_belief){USUAL_HINT_SHARE * input->hint +
                           dot(gp->coefficients, covariances, gp->count),
                       sqrt(fmax(0, variance))};
}

kg_belief kg_gp_predict(const kg_gp *gp, const kg_gp_input *input) {
    float close[MOST];
    double whitened[MOST];
    return relate(gp, input, close, whitened);
}

void kg_gp_clear(kg_gp *gp) {
    gp->count = 0;
    memset(gp->coefficients, 0, sizeof gp->coefficients);
}

/* Gives the whitener one more row. */
static void append(kg_gp *gp) {
    int last = gp->count;
    double whitened[MOST], *row = gp->whitener[last];
    kg_belief prior = relate(gp, &gp->inputs[last], gp->closeness[last], whitened);
    double deviation = sqrt(prior.deviation * prior.deviation + gp->noise.value + LEAST_NOISE);
    memset(row, 0, sizeof gp->whitener[0]);
    for (int i = 0; i < last; i++)
        add_multiple(row, -whitened[i] / deviation, gp->whitener[i], i + 1);
    row[last] = 1 / deviation;
    add_multiple(gp->coefficients, (gp->values[last] - prior.mean) / deviation, row, last + 1);
    gp->count++;
}

void kg_gp_add(kg_gp *gp, const kg_gp_input *input, double value) {
    gp->inputs[gp->count] = *input;
    gp->values[gp->count] = value;
    append(gp);
}

static void add_differences(float *restrict sums, float factor, const float *restrict a,
                            const float *restrict b, int count) {
    for (int f = 0; f < count; f += FEATURE_LANES)
        for (int lane = 0; lane < FEATURE_LANES; lane++)
            sums[f + lane] += factor * difference(a[f + lane], b[f + lane]);
}

/* The log likelihood's slope by one covariance is half of (c c' - the covariance's inverse), where
 * c is the coefficients. */
void kg_gp_learn(kg_gp *gp) {
    int count = gp->count;
    double by_diagonal = 0, by_signal = 0;
    float by_weight[KG_GP_MOST_FEATURES] = {0};
    for (int i = 0; i < count; i++) {
        double slopes[MOST] = {0};
        add_multiple(slopes, gp->coefficients[i], gp->coefficients, i + 1);
        for (int k = i; k < count; k++)
            add_multiple(slopes, -gp->whitener[k][i], gp->whitener[k], i + 1);
        by_diagonal += slopes[i] / 2;
        for (int j = 0; j < i; j++) {
            double slope = slopes[j] * gp->closeness[i][j];
            by_signal += slope;
            add_differences(by_weight, (float)-slope, gp->inputs[i].features,
                            gp->inputs[j].features, gp->feature_count);
        }
    }
    climb(&gp->signal, by_signal + by_diagonal * gp->signal.value);
    climb(&gp->noise, by_diagonal * gp->noise.value);
    for (int f = 0; f < gp->feature_count; f++) {
        climb(&gp->learnt_weights[f], by_weight[f] * gp->weights[f]);
        gp->weights[f] = (float)gp->learnt_weights[f].value;
    }
    kg_gp_clear(gp);
    while (gp->count < count)
        append(gp);
}
