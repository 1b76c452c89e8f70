/* An AMD GPU: one device of the HIP runtime. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/gpu.h"
#include "backend/hip_runtime.h"
#include "backend/targets.h"

enum { UNCHANGED = -1 };

typedef struct {
    kg_gpu gpu;
    int ordinal;
} hip_device;

static kgen_status hip_enter(kg_device *device) {
    return HIP(hipSetDevice, ((hip_device *)device)->ordinal);
}

static kgen_status visit(const kg_device *device, int *previous) {
    int ordinal = ((const hip_device *)device)->ordinal;
    KG_TRY(HIP(hipGetDevice, previous));
    if (*previous != ordinal)
        return HIP(hipSetDevice, ordinal);
    *previous = UNCHANGED;
    return KGEN_OK;
}

static void leave(int previous) {
    if (previous != UNCHANGED)
        kg_hip.hipSetDevice(previous);
}

/* A thread always has a current device, so another one there need not be a mistake. */
static kgen_status hip_launch(kg_device *device, const kg_function *f, const kg_geometry *g,
                              void **args, void *stream) {
    int previous;
    KG_TRY(visit(device, &previous));
    kgen_status status =
        HIP(hipModuleLaunchKernel, f->function, g->grid[0], g->grid[1], g->grid[2], g->block[0],
            g->block[1], g->block[2], g->shared_bytes, stream, args, NULL);
    leave(previous);
    return status;
}

static void hip_close(kg_device *device) {
    free(device);
}

static int copy(void *to, const void *from, size_t bytes, void *stream) {
    return kg_hip.hipMemcpyAsync(to, from, bytes, HIP_COPY_BY_ADDRESS, stream);
}

static const kg_device_ops hip_ops = {
    .close = hip_close, .launch = hip_launch, .enter = hip_enter, KG_GPU_OPS};

static kg_gpu_driver hip_driver(void) {
    return (kg_gpu_driver){.failure = kg_hip_failure,
                           .visit = visit,
                           .leave = leave,
                           .load_module = kg_hip.hipModuleLoadData,
                           .unload_module = kg_hip.hipModuleUnload,
                           .find_function = kg_hip.hipModuleGetFunction,
                           .allocate = kg_hip.hipMalloc,
                           .release = kg_hip.hipFree,
                           .fill = kg_hip.hipMemsetD8Async,
                           .copy = copy,
                           .synchronise = kg_hip.hipStreamSynchronize,
                           .begin_capture = kg_hip.hipStreamBeginCapture,
                           .end_capture = kg_hip.hipStreamEndCapture,
                           .instantiate_graph = kg_hip.hipGraphInstantiateWithFlags,
                           .launch_graph = kg_hip.hipGraphLaunch,
                           .destroy_graph = kg_hip.hipGraphDestroy,
                           .destroy_executable = kg_hip.hipGraphExecDestroy,
                           .create_event = kg_hip.hipEventCreateWithFlags,
                           .destroy_event = kg_hip.hipEventDestroy,
                           .record_event = kg_hip.hipEventRecord,
                           .time_between = kg_hip.hipEventElapsedTime};
}

kgen_status kg_hip_count(int *count) {
    KG_TRY(kg_hip_runtime_open());
    KG_TRY(HIP(hipGetDeviceCount, count));
    return *count > 0 ? KGEN_OK : kg_fail(KGEN_ERROR_UNAVAILABLE, "the HIP runtime sees no GPU");
}

/* Without its features: code built for the plain name runs under any of them. */
kgen_status kg_hip_arch(int ordinal, char arch[KG_ARCH_BYTES]) {
    hip_properties properties;
    KG_TRY(HIP(hipGetDevicePropertiesR0600, &properties, ordinal));
    snprintf(arch, KG_ARCH_BYTES, "%.*s", (int)strcspn(properties.arch, ":"), properties.arch);
    return KGEN_OK;
}

/* The table has what HIP does not tell, or tells differently in each release. A partitioned card
 * has fewer multiprocessors than the table's. */
static kgen_status read_facts(int ordinal, kg_device *device) {
    char arch[KG_ARCH_BYTES];
    const kg_target *known;
    hip_properties properties;
    kg_target *target = &device->target;
    int kilohertz;
    KG_TRY(kg_hip_arch(ordinal, arch));
    if (kg_target_find(arch, &known) != KGEN_OK)
        return kg_blame(KGEN_ERROR_UNAVAILABLE, "hip:%d cannot be used", ordinal);
    *target = *known;
    KG_TRY(
        HIP(hipDeviceGetAttribute, &target->multiprocessors, HIP_DEVICE_MULTIPROCESSORS, ordinal));
    KG_TRY(HIP(hipDeviceGetAttribute, &target->shared_per_block, HIP_DEVICE_SHARED_PER_BLOCK,
               ordinal));
    KG_TRY(HIP(hipDeviceGetAttribute, &kilohertz, HIP_DEVICE_KILOHERTZ, ordinal));
    KG_TRY(HIP(hipDeviceTotalMem, &device->memory_bytes, ordinal));
    KG_TRY(HIP(hipGetDevicePropertiesR0600, &properties, ordinal));
    snprintf(device->model, sizeof device->model, "%.100s",
             *properties.name ? properties.name : arch);
    memcpy(device->uuid, properties.uuid, sizeof device->uuid);
    target->megahertz = kilohertz / 1000;
    return KGEN_OK;
}

kgen_status kg_hip_open(int ordinal, kg_device **device) {
    int count;
    KG_TRY(kg_hip_count(&count));
    if (ordinal >= count)
        return kg_fail(KGEN_ERROR_UNAVAILABLE, "there is no hip:%d; the last GPU is hip:%d",
                       ordinal, count - 1);
    if (ordinal < 0)
        KG_TRY(HIP(hipGetDevice, &ordinal));
    hip_device found = {{{.ops = &hip_ops, .stream = KG_STREAM_PER_THREAD}, hip_driver()}, ordinal};
    hip_device *kept;
    KG_TRY(read_facts(ordinal, &found.gpu.device));
    KG_KEEP(kept, malloc(sizeof *kept));
    *kept = found;
    *device = &kept->gpu.device;
    return KGEN_OK;
}
