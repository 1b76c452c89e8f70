#include "backend/gpu.h"

#include <stdlib.h>

enum { CAPTURE_THREAD_LOCAL = 1 };

struct kg_graph {
    void *executable, *start, *stop;
};

static const kg_gpu_driver *driver_of(const kg_device *device) {
    return &((const kg_gpu *)device)->driver;
}

static kgen_status status_of(const kg_device *device, int result, const char *doing) {
    return result == 0 ? KGEN_OK : driver_of(device)->failure(result, doing);
}

#define CALL(doing, name, ...) status_of(device, driver_of(device)->name(__VA_ARGS__), doing)

void kg_gpu_unload(kg_device *device, kg_function *f) {
    const kg_gpu_driver *driver = driver_of(device);
    int previous;
    if (f->module && driver->visit(device, &previous) == KGEN_OK) {
        driver->unload_module(f->module);
        driver->leave(previous);
    }
    free(f);
}

static kgen_status load_function(const kg_device *device, kg_bytes binary, const char *entry,
                                 kg_function *f) {
    KG_TRY(CALL("loading a binary", load_module, &f->module, binary.data));
    KG_TRY(CALL("finding a kernel", find_function, &f->function, f->module, entry));
    return driver_of(device)->prepare ? driver_of(device)->prepare(device, f->function) : KGEN_OK;
}

kgen_status kg_gpu_load(kg_device *device, kg_bytes binary, const char *entry, kg_function **out) {
    kg_function *f;
    int previous;
    KG_KEEP(f, calloc(1, sizeof *f));
    kgen_status status = driver_of(device)->visit(device, &previous);
    if (status == KGEN_OK) {
        status = load_function(device, binary, entry, f);
        driver_of(device)->leave(previous);
    }
    if (status == KGEN_OK)
        *out = f;
    else
        kg_gpu_unload(device, f);
    return status;
}

kgen_status kg_gpu_allocate(kg_device *device, size_t bytes, void **memory) {
    if (CALL("allocating", allocate, memory, bytes ? bytes : 1) != KGEN_OK)
        return kg_blame(KGEN_ERROR_SYSTEM, "cannot get %zu bytes on the GPU", bytes);
    return KGEN_OK;
}

void kg_gpu_release(kg_device *device, void *memory) {
    if (memory)
        driver_of(device)->release(memory);
}

kgen_status kg_gpu_fill(kg_device *device, void *memory, int byte, size_t bytes) {
    if (bytes == 0)
        return KGEN_OK;
    return CALL("filling memory", fill, memory, (unsigned char)byte, bytes, device->stream);
}

kgen_status kg_gpu_copy(kg_device *device, void *to, const void *from, size_t bytes) {
    if (bytes > 0)
        KG_TRY(CALL("copying", copy, to, from, bytes, device->stream));
    return CALL("waiting for the GPU", synchronise, device->stream);
}

void kg_gpu_discard(kg_device *device, kg_graph *graph) {
    const kg_gpu_driver *driver = driver_of(device);
    if (graph && graph->executable)
        driver->destroy_executable(graph->executable);
    if (graph && graph->start)
        driver->destroy_event(graph->start);
    if (graph && graph->stop)
        driver->destroy_event(graph->stop);
    free(graph);
}

static kgen_status record(kg_device *device, kg_enqueue *enqueue, void *context, kg_graph *graph) {
    void *captured = NULL;
    KG_TRY(CALL("making an event", create_event, &graph->start, 0));
    KG_TRY(CALL("making an event", create_event, &graph->stop, 0));
    KG_TRY(CALL("starting a capture", begin_capture, device->stream, CAPTURE_THREAD_LOCAL));
    kgen_status status = enqueue(context, device->stream);
    int ended = driver_of(device)->end_capture(device->stream, &captured);
    if (status == KGEN_OK)
        status = status_of(device, ended, "ending a capture");
    if (status == KGEN_OK)
        status = CALL("making a graph", instantiate_graph, &graph->executable, captured, 0);
    if (captured)
        driver_of(device)->destroy_graph(captured);
    return status;
}

kgen_status kg_gpu_capture(kg_device *device, kg_enqueue *enqueue, void *context, kg_graph **out) {
    kg_graph *graph;
    KG_KEEP(graph, calloc(1, sizeof *graph));
    kgen_status status = record(device, enqueue, context, graph);
    if (status == KGEN_OK)
        *out = graph;
    else
        kg_gpu_discard(device, graph);
    return status;
}

kgen_status kg_gpu_replay(kg_device *device, kg_graph *graph, double *microseconds) {
    float milliseconds;
    KG_TRY(CALL("recording an event", record_event, graph->start, device->stream));
    KG_TRY(CALL("launching a graph", launch_graph, graph->executable, device->stream));
    KG_TRY(CALL("recording an event", record_event, graph->stop, device->stream));
    KG_TRY(CALL("waiting for the GPU", synchronise, device->stream));
    KG_TRY(CALL("reading a time", time_between, &milliseconds, graph->start, graph->stop));
    *microseconds = milliseconds * 1e3;
    return KGEN_OK;
}
