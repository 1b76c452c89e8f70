/* A point as numbers, such that points with like numbers tend to take like times. */
#pragma once

#include "tuner/search_gp.h"
#include "tuner/search_ledger.h"

typedef struct {
    int axis;
    float of_value[KG_MAX_VALUES];
    float when_inactive;
} kg_feature;

typedef struct {
    kg_feature items[KG_GP_MOST_FEATURES];
    double usual_weights[KG_GP_MOST_FEATURES];
    int count;
    bool has_guess; /* then it is the last feature */
    double least_guess, mean_speed, speed_deviation;
    int varying_axes[KG_MAX_PARAMS], varying_count;
} kg_features;

/* From the listed entries, and the guesses of those that have been described. */
void kg_features_choose(const kg_ledger *ledger, kg_features *features);

/* The entry must have been described. */
void kg_features_of(const kg_features *features, const kg_entry *entry, kg_gp_input *input);
