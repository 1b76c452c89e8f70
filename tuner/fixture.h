/* One problem's test data: the same inputs whenever the same set and seed are asked for.
 *
 * The sets are the manifest's, then the user's own if the session has an input file. That one is
 * then the only one that is timed, and the only one at all if nothing can judge the others. */
#pragma once

#include "tuner/buffer.h"
#include "tuner/probe.h"

typedef struct {
    kg_session *session;
    kg_settings settings; /* the problem, with the params that test stages see */
    kg_layout layouts[KG_MAX_TENSORS];
    kg_comparison comparisons[KG_MAX_TENSORS];
    uint64_t seed;
    kg_buffer workspace; /* of the test stages */

    int given_set; /* or -1 */
    bool is_given[KG_MAX_TENSORS];
    kg_buffer given_inputs[KG_MAX_TENSORS], given_expected[KG_MAX_TENSORS];
} kg_fixture;

/* Whether the manifest alone cannot judge a variant, so that expected outputs must stand in. */
bool kg_needs_expected(const kg_template *t);

/* Gives a problem the params that its test stages see: the defaults. */
kgen_status kg_test_settings(const kg_template *t, kg_settings *problem);

/* On failure the fixture must still be closed. */
kgen_status kg_fixture_open(kg_session *session, const kg_settings *problem, uint64_t seed,
                            kg_fixture *fixture);
void kg_fixture_close(kg_fixture *fixture);

/* How many data sets there are, and whether tuning times one. */
int kg_fixture_set_count(const kg_fixture *fixture);
bool kg_fixture_is_timed(const kg_fixture *fixture, int dataset);

/* The manifest's name for it, or the user's file. */
const char *kg_fixture_set_name(const kg_fixture *fixture, int dataset);

/* Whether a launch on this set is passed this tensor. */
bool kg_fixture_has(const kg_fixture *fixture, int dataset, int tensor);

/* Queues the filling of the inputs among `pointers`. Each `draw` of a manifest's set gives other
 * values. */
kgen_status kg_fixture_generate(kg_fixture *fixture, int dataset, int draw, void *const *pointers);

/* Queues stages of the generator, the reference or the check. With NULL pointers, only loads. */
kgen_status kg_fixture_run(kg_fixture *fixture, const kg_stages *stages, void *const *pointers);
