/* One problem's test data: the same inputs whenever the same set and seed are asked for. */
#pragma once

#include "tuner/buffer.h"
#include "tuner/probe.h"

typedef struct {
    kg_session *session;
    kg_settings settings; /* the problem, with the params that test stages see */
    kg_layout layouts[KG_MAX_TENSORS];
    uint64_t seed;
    kg_buffer workspace; /* of the test stages */
} kg_fixture;

/* On failure the fixture must still be closed. */
kgen_status kg_fixture_open(kg_session *session, const kg_settings *problem, uint64_t seed,
                            kg_fixture *fixture);
void kg_fixture_close(kg_fixture *fixture);

/* How many data sets there are, and whether tuning times one. */
int kg_fixture_set_count(const kg_fixture *fixture);
bool kg_fixture_is_timed(const kg_fixture *fixture, int dataset);

/* Whether a launch on this set is passed this tensor. */
bool kg_fixture_has(const kg_fixture *fixture, int dataset, int tensor);

/* Queues the filling of the inputs among `pointers`. Each `draw` gives other values. */
kgen_status kg_fixture_generate(kg_fixture *fixture, int dataset, int draw, void *const *pointers);

/* Queues stages of the generator, the reference or the check. With NULL pointers, only loads. */
kgen_status kg_fixture_run(kg_fixture *fixture, const kg_stages *stages, void *const *pointers);
