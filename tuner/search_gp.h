/* A Gaussian process: from the values at some inputs, a mean and a deviation at any other.
 *
 * Values are expected to have a mean near 0 and a deviation near 1. Two of them covary by
 *
 *     signal * exp(-distance) + a constant + a constant * hint * other hint
 *
 * where the distance adds up each feature's weight times its difference, cut off at 1. So a value
 * is a level, plus some multiple of its hint, plus what it shares with its neighbours. */
#pragma once

#include "base/arena.h"

enum { KG_GP_MOST_FEATURES = 164, KG_GP_MOST_INPUTS = 256 };

typedef struct {
    float features[KG_GP_MOST_FEATURES]; /* 0 past the last */
    double hint;                         /* a guess of the value */
} kg_gp_input;

typedef struct {
    double mean, deviation;
} kg_belief;

typedef struct kg_gp kg_gp;

/* A weight starts at its usual one, and leaves it as far as the values give cause. */
kgen_status kg_gp_open(kg_arena *arena, const double *usual_weights, int feature_count,
                       kg_gp **out);

/* Forgets the inputs, but not what was learnt from them. */
void kg_gp_clear(kg_gp *gp);

/* There must be fewer than KG_GP_MOST_INPUTS. */
void kg_gp_add(kg_gp *gp, const kg_gp_input *input, double value);

kg_belief kg_gp_predict(const kg_gp *gp, const kg_gp_input *input);

/* One step of the weights, the signal and the noise, toward those that best explain the values. */
void kg_gp_learn(kg_gp *gp);
