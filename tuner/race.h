/* Telling which variants are fastest on a device whose speed drifts and whose times have spikes.
 *
 * A spike only ever adds, so a heat goes by the least of a few samples. Drift falls on all alike,
 * so a heat is judged against a pacer that is timed beside it, and a final against its own round.
 */
#pragma once

#include "db/db.h"

typedef struct kg_entrant {
    kg_time time;
    double score; /* its time at the speed that the device had at first; INFINITY once it fails */
    double noise_us; /* of its time in the final */
    bool is_finalist;
    bool is_guest; /* it is timed in the final, but cannot win it */
    struct kg_entrant *next;
} kg_entrant;

/* Sets the entrant's time from that many samples, or else its score to INFINITY. */
typedef kgen_status kg_stopwatch(void *context, kg_entrant *entrant, int samples);

/* Set the first two, and zero the rest. */
typedef struct {
    kg_stopwatch *measure;
    void *context;
    kg_entrant *entrants, *pacer;
    double slowdown; /* the pacer's latest time over its score */
} kg_race;

/* Times a newcomer, with few samples if it is plainly slow. */
kgen_status kg_race_heat(kg_race *race, kg_entrant *entrant);

/* Takes in one whose time is known from an earlier run. */
void kg_race_admit(kg_race *race, kg_entrant *entrant);

/* Times the best again in turn, with up to two that are marked as finalists, and sets their
 * times. Gives the fastest, or NULL if all fail. */
kgen_status kg_race_final(kg_race *race, kg_entrant **fastest);

/* About how many measurements a final would take now. */
int kg_race_final_length(const kg_race *race);

/* Whether the step between two finalists is beyond the noise. */
bool kg_is_clear_gain(const kg_entrant *from, const kg_entrant *to);

enum { KG_RACE_SAMPLES = 3 };
