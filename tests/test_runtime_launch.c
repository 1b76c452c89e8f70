/* The public API from kernels to launches: what it refuses, remembers and shares. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "runtime/plan_cache.h"
#include "tests/support/planting.h"
#include "tests/support/test_templates.h"

enum { MAX_N = 64, WIDE_N = 16 /* its winner needs x aligned to 16, and the default to 8 */ };

typedef struct {
    _Alignas(256) float workspace[4 * MAX_N + 64];
    float x[MAX_N + 4], bias[MAX_N], y[MAX_N];
    void *tensors[SCALE_TENSORS + 1];
    kgen_call call;
} operands;

static kgen_store *store;
static kgen_kernel *kernel;

static int open_bare_kernel(void **state) {
    (void)state;
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_kernel_open(store, SCALE, NULL, "cpu", &kernel));
    return 0;
}

static int open_kernel(void **state) {
    (void)state;
    const char *database = scratch_path("kgen.db");
    assert_ok(plant(database, (planted){SCALE, "cpu", "n=16", .params = "vector=4"}));
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_store_add(store, NULL, KGEN_DATABASE_LOCAL));
    assert_ok(kgen_kernel_open(store, SCALE, NULL, "cpu", &kernel));
    return 0;
}

static int close_kernel(void **state) {
    (void)state;
    kgen_kernel_close(kernel);
    kgen_store_close(store);
    return 0;
}

static kgen_plan *plan_for(int64_t n) {
    kgen_plan *plan;
    assert_ok(kgen_plan_open(kernel, &n, 1, &plan));
    return plan;
}

/* x is 1, 2, 3, ... from element `offset` on. */
static void prepare(operands *o, int offset) {
    *o = (operands){.tensors = {[SCALE_X] = o->x + offset, [SCALE_Y] = o->y}};
    o->call = (kgen_call){o->tensors, SCALE_TENSORS, .workspace = o->workspace,
                          .workspace_bytes = sizeof o->workspace};
    for (int i = 0; i < MAX_N; i++) {
        o->x[offset + i] = (float)(i + 1);
        o->bias[i] = 1;
    }
}

static bool holds(const operands *o, int64_t n, int factor, int bias) {
    bool is_right = true;
    for (int i = 0; i < MAX_N; i++)
        is_right &= o->y[i] == (float)(i < n ? (i + 1) * factor + bias : 0);
    return is_right;
}

static void scalars_and_optional_tensors_reach_the_kernel(void **state) {
    (void)state;
    kgen_plan *plan = plan_for(7);
    operands o;
    prepare(&o, 0);
    o.call.tensor_count = SCALE_Y + 1;
    assert_ok(kgen_launch(plan, &o.call));
    assert_true(holds(&o, 7, 2, 0));
    o.tensors[SCALE_BIAS] = o.bias;
    o.call.scalars = (double[]){5};
    o.call.scalar_count = 1;
    assert_ok(kgen_launch(plan, &o.call));
    assert_true(holds(&o, 7, 5, 1));
    kgen_plan_close(plan);
}

static void a_less_aligned_pointer_gets_the_default_or_an_error(void **state) {
    (void)state;
    kgen_plan *plan = plan_for(WIDE_N);
    assert_contains(kgen_plan_describe(plan), "vector=4");
    for (int offset = 0; offset < 4; offset++) {
        operands o;
        prepare(&o, offset);
        if (offset % 2)
            assert_fails(kgen_launch(plan, &o.call), KGEN_ERROR_INVALID, "aligned to 8 bytes");
        else
            assert_ok(kgen_launch(plan, &o.call));
        assert_true(holds(&o, offset % 2 ? 0 : WIDE_N, 2, 0));
    }
    kgen_plan_close(plan);
}

static void a_bad_call_is_refused_before_anything_runs(void **state) {
    (void)state;
    kgen_plan *plan = plan_for(7);
    size_t needed = kgen_plan_workspace_bytes(plan);
    assert_in_range(needed, 7 * sizeof(float), 256);
    operands o;
#define REFUSED(change, text)                                                                      \
    prepare(&o, 0);                                                                                \
    (change);                                                                                      \
    assert_fails(kgen_launch(plan, &o.call), KGEN_ERROR_INVALID, text);                            \
    assert_true(holds(&o, 0, 0, 0))
    REFUSED(o.tensors[SCALE_X] = NULL, "'x' is missing");
    REFUSED(o.call.tensors = NULL, "'x' is missing");
    REFUSED(o.call.tensor_count = SCALE_Y, "'y' is missing");
    REFUSED(o.call.tensor_count++, "has 4 tensors");
    REFUSED(o.tensors[SCALE_CALLS] = o.bias, "'calls' is taken only when counted");
    REFUSED(o.tensors[SCALE_Y] = (char *)o.y + 2, "'y'");
    REFUSED(o.call.workspace = NULL, "workspace has 0 bytes");
    REFUSED(o.call.workspace_bytes = needed - 1, text_of("needs %zu", needed));
    REFUSED(o.call.workspace = o.workspace + 4, "aligned to 256");
    REFUSED(o.call.scalar_count = 2, "has 1 scalars");
    REFUSED((o.call.scalars = (double[]){101}, o.call.scalar_count = 1), "factor=101");
    REFUSED((o.call.scalars = (double[]){NAN}, o.call.scalar_count = 1), "factor");
    REFUSED(o.call.scalar_count = 1, "scalars is NULL");
    kgen_plan_close(plan);
}

static void bad_kernels_and_shapes_are_refused(void **state) {
    (void)state;
    static const struct {
        const char *name, *options, *device, *cause;
    } kernels[] = {{"no_such", NULL, "cpu", "no_such"},    {SCALE, "sign=up", "cpu", "sign=up"},
                   {SCALE, "n=4", "cpu", "no 'n'"},        {SCALE, "vector=4", "cpu", "'vector'"},
                   {SCALE, NULL, "abacus", "abacus"},      {SCALE, NULL, "cuda:one", "cuda:one"},
                   {SCALE, "factor=3", "cpu", "'factor'"}, {NULL, NULL, "cpu", "needs"}};
    for (int i = 0; i < KG_COUNT(kernels); i++) {
        kgen_kernel *opened = kernel;
        assert_fails(kgen_kernel_open(store, kernels[i].name, kernels[i].options, kernels[i].device,
                                      &opened),
                     KGEN_ERROR_INVALID, kernels[i].cause);
        assert_null(opened);
    }
    static const struct {
        int64_t dims[3];
        size_t count;
        const char *cause;
    } shapes[] = {{{0}, 0, "needs a value for 'n'"}, {{0}, 1, "n=0"},
                  {{INT64_MIN}, 1, "not allowed"},   {{INT64_MAX}, 1, "not allowed"},
                  {{4, 2}, 2, "counted=2"},          {{4, 0, 0}, 3, "has 2 dims"}};
    for (int i = 0; i < KG_COUNT(shapes); i++) {
        kgen_plan *plan;
        assert_fails(kgen_plan_open(kernel, shapes[i].dims, shapes[i].count, &plan),
                     KGEN_ERROR_INVALID, shapes[i].cause);
        assert_null(plan);
    }
}

static void null_arguments_are_errors_or_harmless(void **state) {
    (void)state;
    kgen_kernel *opened;
    kgen_plan *plan = plan_for(7), *other;
    int64_t n = 7;
    const kgen_status statuses[] = {kgen_store_open(NULL),
                                    kgen_store_add(NULL, "a.db", KGEN_DATABASE_SHIPPED),
                                    kgen_store_add(store, NULL, KGEN_DATABASE_SHIPPED),
                                    kgen_store_add(store, "a.db", (kgen_database_role)2),
                                    kgen_kernel_open(NULL, SCALE, NULL, "cpu", &opened),
                                    kgen_kernel_open(store, SCALE, NULL, "cpu", NULL),
                                    kgen_plan_open(NULL, &n, 1, &other),
                                    kgen_plan_open(kernel, NULL, 1, &other),
                                    kgen_plan_open(kernel, &n, 1, NULL),
                                    kgen_launch(NULL, &(kgen_call){0}),
                                    kgen_launch(plan, NULL)};
    for (int i = 0; i < KG_COUNT(statuses); i++)
        assert_int_equal(statuses[i], KGEN_ERROR_INVALID);
    assert_int_equal(kgen_plan_workspace_bytes(NULL), 0);
    assert_string_equal(kgen_plan_describe(NULL), "");
    assert_string_equal(kgen_version(), KGEN_VERSION);
    kgen_plan_close(NULL);
    kgen_kernel_close(NULL);
    kgen_store_close(NULL);
    kgen_plan_close(plan);
}

static void a_plan_is_remembered_and_outlives_its_place_in_the_cache(void **state) {
    (void)state;
    kgen_plan *held = plan_for(7), *again = plan_for(7);
    assert_ptr_equal(again, held);
    kgen_plan_close(again);
    for (int n = 100; n < 100 + 3 * KG_CACHE_SETS * KG_CACHE_WAYS; n++) {
        kgen_plan *plan = plan_for(n);
        assert_true(kgen_plan_workspace_bytes(plan) >= n * sizeof(float));
        kgen_plan_close(plan);
    }
    again = plan_for(7);
    assert_ptr_not_equal(again, held);
    operands o;
    prepare(&o, 0);
    assert_ok(kgen_launch(held, &o.call));
    assert_true(holds(&o, 7, 2, 0));
    kgen_plan_close(again);
    kgen_plan_close(held);
}

typedef struct {
    pthread_t thread;
    uint64_t seed;
    int faults;
} worker;

static void *launch_many_shapes(void *context) {
    worker *w = context;
    for (int round = 0; round < 200; round++) {
        int64_t n = 1 + kg_random_below(&w->seed, MAX_N), bad = -n;
        kgen_plan *plan;
        operands o;
        prepare(&o, 0);
        w->faults += kgen_plan_open(kernel, &n, 1, &plan) != KGEN_OK ||
                     kgen_launch(plan, &o.call) != KGEN_OK || !holds(&o, n, 2, 0);
        kgen_plan_close(plan);
        /* Each thread has its own message. */
        w->faults += kgen_plan_open(kernel, &bad, 1, &plan) != KGEN_ERROR_INVALID ||
                     strtol(kgen_error_message() + strlen("n="), NULL, 10) != bad;
    }
    return NULL;
}

static void threads_share_a_kernel(void **state) {
    (void)state;
    worker workers[6];
    for (int i = 0; i < KG_COUNT(workers); i++) {
        workers[i] = (worker){.seed = i / 2};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, launch_many_shapes, &workers[i]),
                         0);
    }
    for (int i = 0; i < KG_COUNT(workers); i++)
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    for (int i = 0; i < KG_COUNT(workers); i++)
        assert_int_equal(workers[i].faults, 0);
}

#define kernel_test(test) cmocka_unit_test_setup_teardown(test, open_kernel, close_kernel)

int main(void) {
    const struct CMUnitTest tests[] = {
        kernel_test(threads_share_a_kernel),
        kernel_test(scalars_and_optional_tensors_reach_the_kernel),
        kernel_test(a_less_aligned_pointer_gets_the_default_or_an_error),
        kernel_test(a_bad_call_is_refused_before_anything_runs),
        kernel_test(bad_kernels_and_shapes_are_refused),
        kernel_test(null_arguments_are_errors_or_harmless),
        cmocka_unit_test_setup_teardown(a_plan_is_remembered_and_outlives_its_place_in_the_cache,
                                        open_bare_kernel, close_kernel),
    };
    return run_test_group(tests);
}
