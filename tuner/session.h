/* A template, a store and an entered device: what it takes to run kernels on one thread. */
#pragma once

#include "runtime/plan.h"

typedef struct {
    kg_template *t, *probe;
    kgen_store *store;
    kg_device *device;
    kg_loader tools;                        /* probes, generators, references and checks */
    kg_loader variants;                     /* apart, so that a long search can unload them */
    const char *input_path, *expected_path; /* the user's own tensors, or NULL */
} kg_session;

/* A NULL `database` is the default one. On failure the session must still be closed. */
kgen_status kg_session_open(const char *template_name, const char *device, const char *database,
                            kg_session *session);
void kg_session_close(kg_session *session);

/* Waits for the queued work, and reports its failure. */
kgen_status kg_session_finish(const kg_session *session);

/* Queues a plan with a pointer for each of its template's tensors. */
kgen_status kg_launch_with(const kgen_plan *plan, void *const *tensors, const double *scalars,
                           void *workspace, void *stream);
