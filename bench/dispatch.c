/* The host's cost of kgen: finding a known plan, and launching it, beside a bare cuLaunchKernel of
 * the same binary. The launches take turns, in batches that never fill the GPU's queue. */
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda_driver.h"
#include "backend/library.h"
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

typedef enum { BY_KGEN, BARE, BARE_OVERLAPPED, WAY_COUNT } way;

typedef struct {
    const kgen_plan *plan;
    kgen_call call;
    launch_kernel *launch;
    cu_launch_config config;
    void *function, **args;
} launchers;

static kgen_status launch_once(const launchers *l, way how) {
    if (how == BY_KGEN)
        return kgen_launch(l->plan, &l->call);
    if (how == BARE_OVERLAPPED)
        return CU(cuLaunchKernelEx, &l->config, l->function, l->args, NULL);
    return kg_cu_status(l->launch(l->function, 1, 1, 1, l->config.block[0], 1, 1,
                                  l->config.shared_bytes, l->config.stream, l->args, NULL),
                        "cuLaunchKernel");
}

static void compare_launches(const kg_session *s, const launchers *l) {
    static const char *const names[WAY_COUNT] = {"kgen_launch", "cuLaunchKernel",
                                                 "cuLaunchKernelEx, with kgen's attributes"};
    double times[WAY_COUNT][ROUNDS], extra[WAY_COUNT][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < WAY_COUNT; turn++) {
            way how = (way)((turn + round) % WAY_COUNT);
            check(kg_session_finish(s));
            double start = kg_now();
            for (int i = 0; i < LAUNCHES; i++)
                check(launch_once(l, how));
            times[how][round] = (kg_now() - start) * 1e9 / LAUNCHES;
        }
        for (int how = 0; how < WAY_COUNT; how++)
            extra[how][round] = times[BY_KGEN][round] - times[how][round];
    }
    check(kg_session_finish(s));
    for (int how = 0; how < WAY_COUNT; how++) {
        kg_time difference = kg_summarise(extra[how], ROUNDS);
        printf("%-42s %7.1f ns", names[how], kg_summarise(times[how], ROUNDS).median_us);
        if (how != BY_KGEN)
            printf("; kgen %+.1f (interquartile range %.1f)", difference.median_us,
                   difference.spread_us);
        putchar('\n');
    }
}

static void time_launches(const kg_session *s, const kgen_plan *plan) {
    kg_geometry g;
    void *function = load_bare(s, &g), *stream = s->device->stream, *tensors[6] = {NULL};
    check(s->device->ops->allocate(s->device, COLS * sizeof(float), &tensors[0]));
    check(s->device->ops->allocate(s->device, K * sizeof(int32_t), &tensors[3]));
    int sizes[] = {COLS, K, 0, 0};
    void *args[] = {&tensors[0], &tensors[1], &tensors[2], &tensors[3], &tensors[4],
                    &tensors[5], &sizes[0],   &sizes[1],   &sizes[2],   &sizes[3]};
    cu_launch_attribute overlap = {CU_LAUNCH_PROGRAMMATIC_SERIALIZATION, {1}};
    launchers l = {.plan = plan,
                   .call = {.tensors = tensors, .tensor_count = 6, .stream = stream},
                   .config = {{1, 1, 1},
                              {g.block[0], 1, 1},
                              g.shared_bytes,
                              stream,
                              &overlap,
                              s->device->target.sm >= 90},
                   .function = function,
                   .args = args};
    check(kg_library_open("the CUDA driver", (const char *const[]){"libcuda.so.1", NULL},
                          (const kg_symbol[]){{"cuLaunchKernel", &l.launch}, {0}}));
    compare_launches(s, &l);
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
        puts("launches are not timed: there is no NVIDIA GPU");
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    kgen_store_close(empty);
    kg_session_close(&session);
    return 0;
}
