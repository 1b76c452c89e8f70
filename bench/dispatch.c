/* The host's cost of kgen: finding a known plan, and launching it, beside a bare cuLaunchKernel of
 * the same binary. The two launches take turns, in batches that never fill the GPU's queue. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda_driver.h"
#include "base/clock.h"
#include "gen/geometry.h"
#include "gen/unit.h"
#include "runtime/store.h"
#include "tuner/timer.h"

enum { ROUNDS = 401, LAUNCHES = 200, LOOKUPS = 20000, SHAPES = 64, COLS = 64, K = 8 };

typedef int launch_kernel(void *function, unsigned, unsigned, unsigned, unsigned, unsigned,
                          unsigned, unsigned shared, void *stream, void **args, void **extra);

static void check(kgen_status status) {
    if (status != KGEN_OK) {
        fprintf(stderr, "dispatch: %s\n", kgen_error_message());
        exit(1);
    }
}

static void time_lookups(kgen_kernel *kernel) {
    double samples[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = kg_now();
        for (int i = 0; i < LOOKUPS; i++) {
            kgen_plan *plan;
            check(kgen_plan_open(kernel, (int64_t[]){1, COLS + i % SHAPES, K}, 3, &plan));
            kgen_plan_close(plan);
        }
        samples[round] = (kg_now() - start) * 1e9 / LOOKUPS;
    }
    printf("kgen_plan_open and close, %d known shapes  %7.1f ns\n", SHAPES,
           kg_summarise(samples, ROUNDS).median_us);
}

static void *load_bare(const kg_session *s, kg_geometry *geometry) {
    const kg_target *target = &s->device->target;
    kg_arena arena = {0};
    kg_settings variant;
    kg_schedule schedule;
    kg_unit unit;
    kg_bytes binary;
    bool was_compiled;
    void *module, *function;
    check(kg_problem_parse(s->t, target, "rows=1 cols=64 k=8", &variant));
    check(kg_variant_complete(s->t, target, &variant));
    check(kg_schedule_stages(s->t, &s->t->stages, target, variant.slots, &schedule));
    *geometry = schedule.geometries[0];
    check(
        kg_unit_generate(&arena, s->t, schedule.stages[0], geometry, target, variant.slots, &unit));
    check(kg_store_binary(s->store, &arena, &unit, target, NULL, &binary, &was_compiled));
    check(CU(cuModuleLoadData, &module, binary.data));
    check(CU(cuModuleGetFunction, &function, module, unit.entry));
    kg_arena_free(&arena);
    return function;
}

static void time_launches(const kg_session *s, const kgen_plan *plan) {
    launch_kernel *bare_launch;
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
    memcpy(&bare_launch, &address, sizeof address);
    kg_geometry g;
    void *function = load_bare(s, &g), *stream = s->device->stream, *tensors[6] = {NULL};
    check(s->device->ops->allocate(s->device, COLS * sizeof(float), &tensors[0]));
    check(s->device->ops->allocate(s->device, K * sizeof(int32_t), &tensors[3]));
    int sizes[] = {COLS, K, 0, 0};
    void *args[] = {&tensors[0], &tensors[1], &tensors[2], &tensors[3], &tensors[4],
                    &tensors[5], &sizes[0],   &sizes[1],   &sizes[2],   &sizes[3]};
    kgen_call call = {.tensors = tensors, .tensor_count = 6, .stream = stream};

    double times[2][ROUNDS], extra[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < 2; turn++) {
            int with_kgen = (turn + round) % 2;
            check(kg_session_finish(s));
            double start = kg_now();
            for (int i = 0; i < LAUNCHES; i++)
                check(with_kgen ? kgen_launch(plan, &call)
                                : kg_cu_status(bare_launch(function, 1, 1, 1, g.block[0], 1, 1,
                                                           g.shared_bytes, stream, args, NULL),
                                               "cuLaunchKernel"));
            times[with_kgen][round] = (kg_now() - start) * 1e9 / LAUNCHES;
        }
        extra[round] = times[1][round] - times[0][round];
    }
    check(kg_session_finish(s));
    kg_time difference = kg_summarise(extra, ROUNDS);
    printf("cuLaunchKernel                             %7.1f ns\n"
           "kgen_launch                                %7.1f ns\n"
           "difference, median of %d pairs of batches %+7.1f ns (interquartile range %.1f)\n",
           kg_summarise(times[0], ROUNDS).median_us, kg_summarise(times[1], ROUNDS).median_us,
           ROUNDS, difference.median_us, difference.spread_us);
}

int main(void) {
    kg_session session;
    kgen_store *empty;
    kgen_kernel *kernel;
    kgen_plan *plan;
    check(kg_session_open("topk", NULL, NULL, &session));
    check(kgen_store_open(&empty));
    check(kgen_kernel_open(empty, "topk", NULL, NULL, &kernel));
    check(kgen_plan_open(kernel, (int64_t[]){1, COLS, K}, 3, &plan));
    printf("%s; %s\n", session.device->model, kgen_plan_describe(plan));
    time_lookups(kernel);
    if (session.device->target.vendor == KG_VENDOR_NVIDIA)
        time_launches(&session, plan);
    else
        puts("launches are not timed: there is no GPU");
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    kgen_store_close(empty);
    kg_session_close(&session);
    return 0;
}
