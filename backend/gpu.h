/* What CUDA and HIP have in common: modules, memory, graphs and events differ only in name. */
#pragma once

#include "backend/device.h"

#define KG_STREAM_PER_THREAD ((void *)2)

typedef struct {
    /* Sets the message for a call's result, which is not 0. */
    kgen_status (*failure)(int result, const char *call);
    /* Make the device current for a moment, and undo that. */
    kgen_status (*visit)(const kg_device *, int *previous);
    void (*leave)(int previous);
    /* Readies a function that was just loaded. May be NULL. */
    kgen_status (*prepare)(const kg_device *, void *function);

    int (*load_module)(void **module, const void *image);
    int (*unload_module)(void *module);
    int (*find_function)(void **function, void *module, const char *name);
    int (*allocate)(void **memory, size_t bytes);
    int (*release)(void *memory);
    int (*fill)(void *memory, unsigned char byte, size_t bytes, void *stream);
    int (*copy)(void *to, const void *from, size_t bytes, void *stream);
    int (*synchronise)(void *stream);
    int (*begin_capture)(void *stream, int mode);
    int (*end_capture)(void *stream, void **graph);
    int (*instantiate_graph)(void **executable, void *graph, unsigned long long flags);
    int (*launch_graph)(void *executable, void *stream);
    int (*destroy_graph)(void *graph);
    int (*destroy_executable)(void *executable);
    int (*create_event)(void **event, unsigned flags);
    int (*destroy_event)(void *event);
    int (*record_event)(void *event, void *stream);
    int (*time_between)(float *milliseconds, void *start, void *stop);
} kg_gpu_driver;

/* A vendor's own device starts with this. */
typedef struct {
    kg_device device;
    kg_gpu_driver driver;
} kg_gpu;

struct kg_function {
    void *module, *function;
};

kgen_status kg_gpu_load(kg_device *device, kg_bytes binary, const char *entry, kg_function **out);
void kg_gpu_unload(kg_device *device, kg_function *f);
kgen_status kg_gpu_allocate(kg_device *device, size_t bytes, void **memory);
void kg_gpu_release(kg_device *device, void *memory);
kgen_status kg_gpu_fill(kg_device *device, void *memory, int byte, size_t bytes);
kgen_status kg_gpu_copy(kg_device *device, void *to, const void *from, size_t bytes);
kgen_status kg_gpu_capture(kg_device *device, kg_enqueue *enqueue, void *context, kg_graph **out);
kgen_status kg_gpu_replay(kg_device *device, kg_graph *graph, double *microseconds);
void kg_gpu_discard(kg_device *device, kg_graph *graph);

#define KG_GPU_OPS                                                                                 \
    .load = kg_gpu_load, .unload = kg_gpu_unload, .allocate = kg_gpu_allocate,                     \
    .release = kg_gpu_release, .fill = kg_gpu_fill, .copy = kg_gpu_copy,                           \
    .capture = kg_gpu_capture, .replay = kg_gpu_replay, .discard = kg_gpu_discard
