#include "tests/support/gpu_job.h"

#include "backend/library.h"

enum { STREAM_NON_BLOCKING = 1, OFFSET_ROOM = 256 };

gpu_app_calls gpu_app;

kgen_status gpu_app_open(void) {
    static const kg_symbol symbols[] = {{"cuCtxCreate_v2", &gpu_app.create_context},
                                        {"cuCtxDestroy_v2", &gpu_app.destroy_context},
                                        {"cuStreamCreate", &gpu_app.create_stream},
                                        {"cuStreamDestroy_v2", &gpu_app.destroy_stream},
                                        {0}};
    return kg_library_open("the CUDA driver", (const char *const[]){"libcuda.so.1", NULL}, symbols);
}

gpu_job *gpu_job_open(kgen_kernel *kernel, topk_case shape) {
    gpu_job *job = kg_arena_array(&test_arena, 1, sizeof *job);
    assert_non_null(job);
    job->host = shape;
    topk_allocate(&job->host);
    for (int i = 0; i < TOPK_TENSORS; i++) {
        if (!job->host.tensors[i])
            continue;
        assert_ok(CU(cuMemAlloc_v2, &job->allocations[i], job->host.bytes[i] + OFFSET_ROOM));
        job->tensors[i] =
            (char *)job->allocations[i] + shape.offset * topk_element_bytes(&shape, i);
    }
    assert_ok(kgen_plan_open(kernel, shape.dims, TOPK_DIMS, &job->plan));
    job->call = (kgen_call){.tensors = job->tensors,
                            .tensor_count = TOPK_TENSORS,
                            .workspace_bytes = kgen_plan_workspace_bytes(job->plan)};
    if (job->call.workspace_bytes > 0)
        assert_ok(CU(cuMemAlloc_v2, &job->call.workspace, job->call.workspace_bytes));
    assert_int_equal(gpu_app.create_stream(&job->call.stream, STREAM_NON_BLOCKING), 0);
    return job;
}

void gpu_job_close(gpu_job *job) {
    assert_int_equal(gpu_app.destroy_stream(job->call.stream), 0);
    for (int i = 0; i < TOPK_TENSORS; i++)
        if (job->allocations[i])
            assert_ok(CU(cuMemFree_v2, job->allocations[i]));
    if (job->call.workspace)
        assert_ok(CU(cuMemFree_v2, job->call.workspace));
    kgen_plan_close(job->plan);
    topk_release(&job->host);
}

static kgen_status copy_tensors(const gpu_job *job, void *const *to, void *const *from) {
    for (int i = 0; i < TOPK_TENSORS; i++)
        if (job->host.bytes[i] > 0)
            KG_TRY(CU(cuMemcpyAsync, to[i], from[i], job->host.bytes[i], job->call.stream));
    return CU(cuStreamSynchronize, job->call.stream);
}

kgen_status gpu_job_fill(gpu_job *job, topk_data data, uint64_t seed) {
    topk_fill(&job->host, data, seed);
    if (job->call.workspace)
        KG_TRY(CU(cuMemsetD8Async, job->call.workspace, (unsigned char)~seed,
                  job->call.workspace_bytes, job->call.stream));
    return copy_tensors(job, job->tensors, job->host.tensors);
}

kgen_status gpu_job_check(gpu_job *job) {
    KG_TRY(copy_tensors(job, job->host.tensors, job->tensors));
    kgen_status status = topk_check(&job->host);
    return status == KGEN_OK ? status : kg_blame(status, "%s", kgen_plan_describe(job->plan));
}

kgen_status gpu_job_run(gpu_job *job, topk_data data, uint64_t seed) {
    KG_TRY(gpu_job_fill(job, data, seed));
    KG_TRY(kgen_launch(job->plan, &job->call));
    return gpu_job_check(job);
}
