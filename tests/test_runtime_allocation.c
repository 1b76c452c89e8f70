/* Finding a known shape's plan and launching it must not touch the heap. */
#include <stdlib.h>

#include "runtime/plan.h"
#include "tests/support/support.h"
#include "tests/support/test_templates.h"

#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(bugprone-reserved-identifier) */
#endif

static volatile int allocations;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) ||                               \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)

/* The sanitizers own malloc, and call this from it. */
KGEN_API void __sanitizer_malloc_hook(const volatile void *memory, size_t bytes) {
    (void)memory, (void)bytes;
    allocations++;
}

#else

#define COUNT_CALLS(name, parameters, arguments)                                                   \
    void *libc_##name parameters __asm__("__libc_" #name);                                         \
    KGEN_API void *name parameters {                                                               \
        allocations++;                                                                             \
        return libc_##name arguments;                                                              \
    }

COUNT_CALLS(malloc, (size_t size), (size))
COUNT_CALLS(calloc, (size_t nmemb, size_t size), (nmemb, size))
COUNT_CALLS(realloc, (void *ptr, size_t size), (ptr, size))

#endif

static int launches;

/* Stands for a GPU's driver: the CPU target itself allocates stacks for its threads. */
static kgen_status count_launch(kg_device *device, const kg_function *function,
                                const kg_geometry *geometry, void **args, void *stream) {
    (void)device, (void)function, (void)geometry, (void)args, (void)stream;
    launches++;
    return KGEN_OK;
}

static void planning_again_and_launching_allocate_nothing(void **state) {
    (void)state;
    kgen_store *store;
    kgen_kernel *kernel;
    kgen_plan *plan;
    int64_t n = 4;
    setenv("KGEN_SHAPE_LOG", scratch_path("shapes.csv"), 1); /* the second call writes a row */
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_kernel_open(store, SCALE, NULL, "cpu", &kernel));
    allocations = 0;
    assert_ok(kgen_plan_open(kernel, &n, 1, &plan));
    assert_true(allocations > 0);

    kg_device *device = plan->chosen.pipeline.device;
    kg_device_ops counting = *device->ops;
    counting.launch = count_launch;
    device->ops = &counting;
    kgen_plan_close(plan);

    _Alignas(256) float workspace[64], x[4], y[4];
    void *tensors[] = {[SCALE_X] = x, [SCALE_Y] = y};
    kgen_call call = {tensors, KG_COUNT(tensors), NULL, 0, workspace, sizeof workspace, NULL};
    allocations = 0;
    assert_ok(kgen_plan_open(kernel, &n, 1, &plan));
    assert_ok(kgen_launch(plan, &call));
    kgen_plan_close(plan);
    assert_int_equal(allocations, 0);
    assert_int_equal(launches, 1);
    kgen_kernel_close(kernel);
    kgen_store_close(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planning_again_and_launching_allocate_nothing),
    };
    return run_test_group(tests);
}
