/* Times a plan with a cold cache.
 *
 * A graph launches it once on each of several copies of the tensors, so that no launch finds its
 * data in the L2. Before each replay, reading an unrelated buffer empties the cache. Device events
 * time the replay. */
#pragma once

#include "tuner/fixture.h"

enum { KG_MAX_SAMPLES = 64, KG_TIMED_SETS = -1 };

typedef struct kg_timer kg_timer;

kgen_status kg_timer_open(kg_fixture *fixture, kg_timer **out);
void kg_timer_close(kg_timer *timer);

/* For one launch on one data set, or the mean over the timed ones for KG_TIMED_SETS. */
kgen_status kg_timer_measure(kg_timer *timer, const kgen_plan *plan, int dataset, int samples,
                             kg_time *time);

/* The median, the interquartile range and the least. Sorts the samples. */
kg_time kg_summarise(double *samples, int count);
