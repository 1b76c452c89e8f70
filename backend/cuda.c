/* An NVIDIA GPU: one context of the CUDA driver. */
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda_driver.h"
#include "backend/device.h"

typedef struct {
    kg_device base;
    int handle;
    void *context;
    bool holds_primary;
} cuda_device;

struct kg_function {
    void *module, *function;
};

struct kg_graph {
    void *executable, *start, *stop;
};

static void *context_of(const kg_device *device) {
    return ((const cuda_device *)device)->context;
}

static void pop_context(void) {
    void *popped;
    kg_cu.cuCtxPopCurrent_v2(&popped);
}

static void cuda_close(kg_device *device) {
    cuda_device *cuda = (cuda_device *)device;
    if (cuda->holds_primary)
        kg_cu.cuDevicePrimaryCtxRelease_v2(cuda->handle);
    free(cuda);
}

static void cuda_unload(kg_device *device, kg_function *f) {
    if (f->module && kg_cu.cuCtxPushCurrent_v2(context_of(device)) == 0) {
        kg_cu.cuModuleUnload(f->module);
        pop_context();
    }
    free(f);
}

/* Allows all the shared memory there is, since one function serves plans of many sizes. */
static kgen_status load_function(const kg_device *device, kg_bytes binary, const char *entry,
                                 kg_function *f) {
    int static_bytes;
    KG_TRY(CU(cuModuleLoadData, &f->module, binary.data));
    if (CU(cuModuleGetFunction, &f->function, f->module, entry) != KGEN_OK)
        return kg_blame(KGEN_ERROR_DEVICE, "is %s declared KGEN_KERNEL or extern \"C\"?", entry);
    KG_TRY(CU(cuFuncGetAttribute, &static_bytes, CU_FUNCTION_STATIC_SHARED, f->function));
    return CU(cuFuncSetAttribute, f->function, CU_FUNCTION_MAX_DYNAMIC_SHARED,
              device->target.shared_per_block - static_bytes);
}

static kgen_status cuda_load(kg_device *device, kg_bytes binary, const char *entry,
                             kg_function **out) {
    kg_function *f = calloc(1, sizeof *f);
    if (!f)
        return kg_no_memory();
    kgen_status status = CU(cuCtxPushCurrent_v2, context_of(device));
    if (status == KGEN_OK) {
        status = load_function(device, binary, entry, f);
        pop_context();
    }
    if (status == KGEN_OK)
        *out = f;
    else
        cuda_unload(device, f);
    return status;
}

static kgen_status cuda_launch(kg_device *device, const kg_function *f, const kg_geometry *g,
                               void **args, void *stream) {
    cu_launch_attribute attributes[2];
    cu_launch_config config = {{g->grid[0], g->grid[1], g->grid[2]},
                               {g->block[0], g->block[1], g->block[2]},
                               g->shared_bytes,
                               stream,
                               attributes,
                               0};
    if (g->cluster > 1)
        attributes[config.attribute_count++] =
            (cu_launch_attribute){CU_LAUNCH_CLUSTER_DIMENSION, {g->cluster, 1, 1}};
    if (g->overlap && device->target.sm >= 90)
        attributes[config.attribute_count++] =
            (cu_launch_attribute){CU_LAUNCH_PROGRAMMATIC_SERIALIZATION, {1}};

    void *current;
    KG_TRY(CU(cuCtxGetCurrent, &current));
    if (current == context_of(device))
        return CU(cuLaunchKernelEx, &config, f->function, args, NULL);
    /* The caller's pointers and default stream most likely belong to that other context. */
    if (current)
        return kg_invalid("the current CUDA context is not the one this kernel was opened on");
    KG_TRY(CU(cuCtxPushCurrent_v2, context_of(device)));
    kgen_status status = CU(cuLaunchKernelEx, &config, f->function, args, NULL);
    pop_context();
    return status;
}

static kgen_status cuda_enter(kg_device *device) {
    return CU(cuCtxSetCurrent, context_of(device));
}

static kgen_status cuda_allocate(kg_device *device, size_t bytes, void **memory) {
    (void)device;
    if (CU(cuMemAlloc_v2, memory, bytes ? bytes : 1) != KGEN_OK)
        return kg_blame(KGEN_ERROR_SYSTEM, "cannot allocate %zu bytes on the GPU", bytes);
    return KGEN_OK;
}

static void cuda_release(kg_device *device, void *memory) {
    (void)device;
    if (memory)
        kg_cu.cuMemFree_v2(memory);
}

static kgen_status cuda_fill(kg_device *device, void *memory, int byte, size_t bytes) {
    return CU(cuMemsetD8Async, memory, (unsigned char)byte, bytes, device->stream);
}

static kgen_status cuda_copy(kg_device *device, void *to, const void *from, size_t bytes) {
    if (bytes > 0)
        KG_TRY(CU(cuMemcpyAsync, to, from, bytes, device->stream));
    return CU(cuStreamSynchronize, device->stream);
}

static void cuda_discard(kg_device *device, kg_graph *graph) {
    (void)device;
    if (graph && graph->executable)
        kg_cu.cuGraphExecDestroy(graph->executable);
    if (graph && graph->start)
        kg_cu.cuEventDestroy_v2(graph->start);
    if (graph && graph->stop)
        kg_cu.cuEventDestroy_v2(graph->stop);
    free(graph);
}

static kgen_status record(kg_device *device, kg_enqueue *enqueue, void *context, kg_graph *graph) {
    void *captured = NULL;
    KG_TRY(CU(cuEventCreate, &graph->start, 0));
    KG_TRY(CU(cuEventCreate, &graph->stop, 0));
    KG_TRY(CU(cuStreamBeginCapture_v2, device->stream, CU_CAPTURE_THREAD_LOCAL));
    kgen_status status = enqueue(context, device->stream);
    int ended = kg_cu.cuStreamEndCapture(device->stream, &captured);
    if (status == KGEN_OK)
        status = kg_cu_status(ended, "cuStreamEndCapture");
    if (status == KGEN_OK)
        status = CU(cuGraphInstantiateWithFlags, &graph->executable, captured, 0);
    if (captured)
        kg_cu.cuGraphDestroy(captured);
    return status;
}

static kgen_status cuda_capture(kg_device *device, kg_enqueue *enqueue, void *context,
                                kg_graph **out) {
    kg_graph *graph;
    KG_KEEP(graph, calloc(1, sizeof *graph));
    kgen_status status = record(device, enqueue, context, graph);
    if (status == KGEN_OK)
        *out = graph;
    else
        cuda_discard(device, graph);
    return status;
}

static kgen_status cuda_replay(kg_device *device, kg_graph *graph, double *microseconds) {
    float milliseconds;
    KG_TRY(CU(cuEventRecord, graph->start, device->stream));
    KG_TRY(CU(cuGraphLaunch, graph->executable, device->stream));
    KG_TRY(CU(cuEventRecord, graph->stop, device->stream));
    KG_TRY(CU(cuStreamSynchronize, device->stream));
    KG_TRY(CU(cuEventElapsedTime, &milliseconds, graph->start, graph->stop));
    *microseconds = milliseconds * 1e3;
    return KGEN_OK;
}

static const kg_device_ops cuda_ops = {cuda_close, cuda_load,     cuda_unload,  cuda_launch,
                                       cuda_enter, cuda_allocate, cuda_release, cuda_fill,
                                       cuda_copy,  cuda_capture,  cuda_replay,  cuda_discard};

kgen_status kg_cuda_count(int *count) {
    KG_TRY(kg_cu_open());
    KG_TRY(CU(cuDeviceGetCount, count));
    return *count > 0 ? KGEN_OK : kg_fail(KGEN_ERROR_UNAVAILABLE, "the CUDA driver sees no GPU");
}

static kgen_status capability_of(int handle, int *sm) {
    int major, minor;
    KG_TRY(CU(cuDeviceGetAttribute, &major, CU_DEVICE_CAPABILITY_MAJOR, handle));
    KG_TRY(CU(cuDeviceGetAttribute, &minor, CU_DEVICE_CAPABILITY_MINOR, handle));
    *sm = major * 10 + minor;
    return KGEN_OK;
}

kgen_status kg_cuda_capability(int ordinal, int *sm) {
    int handle;
    KG_TRY(CU(cuDeviceGet, &handle, ordinal));
    return capability_of(handle, sm);
}

static kgen_status read_facts(cuda_device *cuda) {
    kg_device *device = &cuda->base;
    kg_target *target = &device->target;
    int kilohertz = 0, bus_bits = 0, cache_bytes = 0, has_clusters = 0;
    const struct {
        int attribute, *value;
    } facts[] = {
        {CU_DEVICE_MULTIPROCESSORS, &target->multiprocessors},
        {CU_DEVICE_THREADS_PER_MULTIPROCESSOR, &target->threads_per_multiprocessor},
        {CU_DEVICE_SHARED_PER_BLOCK_OPT_IN, &target->shared_per_block},
        {CU_DEVICE_SHARED_PER_MULTIPROCESSOR, &target->shared_per_multiprocessor},
        {CU_DEVICE_SHARED_RESERVED, &target->shared_reserved},
        {CU_DEVICE_CLUSTER_LAUNCH, &has_clusters},
        {CU_DEVICE_L2_BYTES, &cache_bytes},
        {CU_DEVICE_MEMORY_KILOHERTZ, &kilohertz},
        {CU_DEVICE_MEMORY_BUS_BITS, &bus_bits},
    };
    for (int i = 0; i < KG_COUNT(facts); i++)
        KG_TRY(CU(cuDeviceGetAttribute, facts[i].value, facts[i].attribute, cuda->handle));
    KG_TRY(capability_of(cuda->handle, &target->sm));
    KG_TRY(CU(cuDeviceGetName, device->model, sizeof device->model, cuda->handle));
    KG_TRY(CU(cuDeviceTotalMem_v2, &device->memory_bytes, cuda->handle));
    snprintf(target->arch, sizeof target->arch, "sm_%d", target->sm);
    target->vendor = KG_VENDOR_NVIDIA;
    target->wave = 32;
    target->max_cluster = has_clusters ? CU_PORTABLE_CLUSTER_SIZE : 1;
    device->cache_bytes = (size_t)cache_bytes;
    device->bytes_per_second = 2.0 * kilohertz * 1e3 * bus_bits / 8; /* two transfers a clock */
    return KGEN_OK;
}

static kgen_status take_context(cuda_device *cuda, int ordinal) {
    int count;
    KG_TRY(kg_cuda_count(&count));
    if (ordinal >= count)
        return kg_fail(KGEN_ERROR_UNAVAILABLE, "there is no cuda:%d; the last GPU is cuda:%d",
                       ordinal, count - 1);
    if (ordinal < 0)
        KG_TRY(CU(cuCtxGetCurrent, &cuda->context));
    if (cuda->context)
        return CU(cuCtxGetDevice, &cuda->handle);
    KG_TRY(CU(cuDeviceGet, &cuda->handle, ordinal < 0 ? 0 : ordinal));
    KG_TRY(CU(cuDevicePrimaryCtxRetain, &cuda->context, cuda->handle));
    cuda->holds_primary = true;
    return KGEN_OK;
}

kgen_status kg_cuda_open(int ordinal, kg_device **device) {
    cuda_device *cuda;
    KG_KEEP(cuda, calloc(1, sizeof *cuda));
    cuda->base.ops = &cuda_ops;
    cuda->base.stream = CU_STREAM_PER_THREAD;
    kgen_status status = take_context(cuda, ordinal);
    if (status == KGEN_OK)
        status = read_facts(cuda);
    if (status == KGEN_OK)
        *device = &cuda->base;
    else
        cuda_close(&cuda->base);
    return status;
}
