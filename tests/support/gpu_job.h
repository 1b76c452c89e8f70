/* A top-k problem mirrored on a GPU, as a host app would hold it. */
#pragma once

#include "backend/cuda_driver.h"
#include "tests/support/topk_case.h"

/* Driver calls that a host app makes and kgen does not. */
typedef struct {
    int (*create_context)(void **context, unsigned flags, int device);
    int (*destroy_context)(void *context);
    int (*create_stream)(void **stream, unsigned flags);
    int (*destroy_stream)(void *stream);
} gpu_app_calls;

extern gpu_app_calls gpu_app;

kgen_status gpu_app_open(void);

typedef struct {
    topk_case host;
    kgen_plan *plan;
    kgen_call call; /* on a stream of its own, which does not wait for the default stream */
    void *tensors[TOPK_TENSORS];
    void *allocations[TOPK_TENSORS];
} gpu_job;

/* In the current context, as are all the calls below. */
gpu_job *gpu_job_open(kgen_kernel *kernel, topk_case shape);
void gpu_job_close(gpu_job *job);

/* The rest assert nothing, so any thread may call them. */

/* Sends new inputs and poisoned outputs. */
kgen_status gpu_job_fill(gpu_job *job, topk_data data, uint64_t seed);

/* Waits for the job's stream, fetches every tensor and asks the oracle. */
kgen_status gpu_job_check(gpu_job *job);

/* Fills, launches and checks. */
kgen_status gpu_job_run(gpu_job *job, topk_data data, uint64_t seed);
