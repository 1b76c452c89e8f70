/* libkgen on AMD GPUs. The shapes are small enough for an emulator. */
#include "backend/device.h"
#include "backend/hip_runtime.h"
#include "tests/support/topk_case.h"

/* A top-k problem with its tensors on one GPU. */
typedef struct {
    topk_case host;
    kg_device *device;
    kgen_store *store;
    kgen_kernel *kernel;
    kgen_plan *plan;
    void *tensors[TOPK_TENSORS];
    kgen_call call;
} job;

static void require_gpus(int needed) {
    int count = 0;
    if (kg_hip_count(&count) == KGEN_ERROR_UNAVAILABLE || count < needed) {
        print_message("skipped: it needs %d AMD GPUs\n", needed);
        skip();
    }
}

static void open_job(job *j, const char *device) {
    *j = (job){.host = {.dims = {3, 2001, 70, 16}, .tie_break = TIE_LOW}};
    topk_allocate(&j->host);
    assert_ok(kg_device_open(device, &j->device));
    assert_ok(kgen_store_open(&j->store));
    assert_ok(kgen_store_add(j->store, NULL, KGEN_DATABASE_LOCAL));
    assert_ok(kgen_kernel_open(j->store, "topk", topk_options(&j->host), device, &j->kernel));
    assert_ok(kgen_plan_open(j->kernel, j->host.dims, TOPK_DIMS, &j->plan));
    assert_ok(j->device->ops->enter(j->device));
    for (int i = 0; i < TOPK_TENSORS; i++)
        assert_ok(j->device->ops->allocate(j->device, j->host.bytes[i], &j->tensors[i]));
    j->call = (kgen_call){.tensors = j->tensors, .tensor_count = TOPK_TENSORS};
}

static void close_job(job *j) {
    for (int i = 0; i < TOPK_TENSORS; i++)
        j->device->ops->release(j->device, j->tensors[i]);
    kgen_plan_close(j->plan);
    kgen_kernel_close(j->kernel);
    kgen_store_close(j->store);
    kg_device_close(j->device);
    topk_release(&j->host);
}

static void send(job *j, topk_data data, uint64_t seed) {
    topk_fill(&j->host, data, seed);
    assert_ok(j->device->ops->enter(j->device));
    for (int i = 0; i < TOPK_TENSORS; i++)
        assert_ok(
            j->device->ops->copy(j->device, j->tensors[i], j->host.tensors[i], j->host.bytes[i]));
}

static void assert_right(job *j) {
    assert_ok(j->device->ops->enter(j->device));
    assert_ok(HIP(hipStreamSynchronize, j->call.stream));
    for (int i = 0; i < TOPK_TENSORS; i++)
        assert_ok(
            j->device->ops->copy(j->device, j->host.tensors[i], j->tensors[i], j->host.bytes[i]));
    assert_ok(topk_check(&j->host));
}

static kgen_status launch_on(void *context, void *stream) {
    job *j = context;
    j->call.stream = stream;
    return kgen_launch(j->plan, &j->call);
}

static void a_captured_launch_serves_any_data_and_lengths(void **state) {
    (void)state;
    require_gpus(1);
    job j;
    kg_graph *graph;
    open_job(&j, "hip");
    assert_ok(j.device->ops->capture(j.device, launch_on, &j, &graph));
    for (int data = 0; data < DATA_COUNT; data++) {
        double microseconds = 0;
        send(&j, (topk_data)data, (uint64_t)data);
        assert_ok(j.device->ops->replay(j.device, graph, &microseconds));
        assert_true(microseconds > 0);
        assert_right(&j);
    }
    j.device->ops->discard(j.device, graph);
    close_job(&j);
}

static void a_launch_goes_to_its_own_gpu_and_leaves_the_current_one(void **state) {
    (void)state;
    require_gpus(2);
    job jobs[2];
    open_job(&jobs[0], "hip:0");
    open_job(&jobs[1], "HIP:1");
    for (int i = 0; i < 2; i++) {
        int current;
        send(&jobs[i], DATA_SPREAD, (uint64_t)i);
        assert_ok(HIP(hipSetDevice, 1 - i));
        assert_ok(launch_on(&jobs[i], NULL));
        assert_ok(HIP(hipGetDevice, &current));
        assert_int_equal(current, 1 - i);
    }
    for (int i = 0; i < 2; i++) {
        assert_right(&jobs[i]);
        close_job(&jobs[i]);
    }
}

static void a_gpu_that_is_not_there_is_refused(void **state) {
    (void)state;
    require_gpus(1);
    kg_device *device;
    assert_fails(kg_device_open("hip:999", &device), KGEN_ERROR_UNAVAILABLE,
                 "the last GPU is hip:");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_captured_launch_serves_any_data_and_lengths),
        cmocka_unit_test(a_launch_goes_to_its_own_gpu_and_leaves_the_current_one),
        cmocka_unit_test(a_gpu_that_is_not_there_is_refused),
    };
    return run_test_group(tests);
}
