/* The CPU target as a device. Its memory is the host's, and a launch returns when it is done. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/cpu_grid.h"
#include "backend/device.h"
#include "base/clock.h"

enum { FENCE_BYTES = 64 << 20 };

struct kg_function {
    int file; /* kept open: the loader knows a library by its path, which holds this number */
    void *library;
    kgen_cpu_entry *entry;
    kgen_cpu_own_shared *own_shared;
};

struct kg_graph {
    kg_enqueue *enqueue;
    void *context;
};

static void cpu_close(kg_device *device) {
    free(device);
}

static void cpu_unload(kg_device *device, kg_function *f) {
    (void)device;
    if (f->library)
        dlclose(f->library);
    if (f->file >= 0)
        close(f->file);
    free(f);
}

static kgen_status open_library(kg_bytes binary, const char *entry, kg_function *f) {
    char path[32];
    f->file = memfd_create(entry, MFD_CLOEXEC);
    if (f->file < 0 || write(f->file, binary.data, binary.size) != (ssize_t)binary.size)
        return kg_fail(KGEN_ERROR_SYSTEM, "cannot load %s: %m", entry);
    snprintf(path, sizeof path, "/proc/self/fd/%d", f->file);
    f->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *address = f->library ? dlsym(f->library, "kgen_own_shared") : NULL;
    memcpy(&f->own_shared, &address, sizeof address);
    address = f->library ? dlsym(f->library, "kgen_run_thread") : NULL;
    memcpy(&f->entry, &address, sizeof address);
    return address ? KGEN_OK : kg_fail(KGEN_ERROR_DEVICE, "cannot load %s: %s", entry, dlerror());
}

static kgen_status cpu_load(kg_device *device, kg_bytes binary, const char *entry,
                            kg_function **out) {
    kg_function *f;
    KG_KEEP(f, calloc(1, sizeof *f));
    kgen_status status = open_library(binary, entry, f);
    if (status == KGEN_OK)
        *out = f;
    else
        cpu_unload(device, f);
    return status;
}

static kgen_status cpu_launch(kg_device *device, const kg_function *f, const kg_geometry *geometry,
                              void **args, void *stream) {
    (void)stream;
    return kg_cpu_run_grid(&(kg_cpu_launch){f->entry, args, geometry, device->target.wave,
                                            device->order_seed, f->own_shared});
}

static kgen_status cpu_enter(kg_device *device) {
    (void)device;
    return KGEN_OK;
}

/* Between fences of unmapped addresses, so that a stray access faults and harms no other buffer.
 * The mapping's size is kept at its start. */
static kgen_status cpu_allocate(kg_device *device, size_t bytes, void **memory) {
    size_t whole = bytes + 2 * (size_t)FENCE_BYTES;
    char *start = bytes > device->memory_bytes
                      ? MAP_FAILED
                      : mmap(NULL, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start != MAP_FAILED && mprotect(start, sizeof whole, PROT_READ | PROT_WRITE) == 0 &&
        mprotect(start + FENCE_BYTES, bytes, PROT_READ | PROT_WRITE) == 0) {
        memcpy(start, &whole, sizeof whole);
        *memory = start + FENCE_BYTES;
        return KGEN_OK;
    }
    if (start != MAP_FAILED)
        munmap(start, whole);
    return kg_fail(KGEN_ERROR_SYSTEM, "cannot allocate %zu bytes", bytes);
}

static void cpu_release(kg_device *device, void *memory) {
    (void)device;
    size_t *start = memory ? (size_t *)((char *)memory - FENCE_BYTES) : NULL;
    if (start)
        munmap(start, *start);
}

static kgen_status cpu_fill(kg_device *device, void *memory, int byte, size_t bytes) {
    (void)device;
    memset(memory, byte, bytes);
    return KGEN_OK;
}

static kgen_status cpu_copy(kg_device *device, void *to, const void *from, size_t bytes) {
    (void)device;
    if (bytes > 0)
        memcpy(to, from, bytes);
    return KGEN_OK;
}

static kgen_status cpu_capture(kg_device *device, kg_enqueue *enqueue, void *context,
                               kg_graph **graph) {
    (void)device;
    KG_KEEP(*graph, malloc(sizeof **graph));
    **graph = (kg_graph){enqueue, context};
    return KGEN_OK;
}

static kgen_status cpu_replay(kg_device *device, kg_graph *graph, double *microseconds) {
    double start = kg_now();
    KG_TRY(graph->enqueue(graph->context, device->stream));
    *microseconds = (kg_now() - start) * 1e6;
    return KGEN_OK;
}

static void cpu_discard(kg_device *device, kg_graph *graph) {
    (void)device;
    free(graph);
}

static const kg_device_ops cpu_ops = {.close = cpu_close,
                                      .load = cpu_load,
                                      .unload = cpu_unload,
                                      .launch = cpu_launch,
                                      .enter = cpu_enter,
                                      .allocate = cpu_allocate,
                                      .release = cpu_release,
                                      .fill = cpu_fill,
                                      .copy = cpu_copy,
                                      .capture = cpu_capture,
                                      .replay = cpu_replay,
                                      .discard = cpu_discard};

static kgen_status read_seed(uint64_t *seed) {
    const char *text = getenv("KGEN_CPU_SEED");
    if (text && text[strspn(text, "0123456789")])
        return kg_invalid("KGEN_CPU_SEED is '%.40s', not a whole number", text);
    *seed = text ? strtoull(text, NULL, 10) : 0;
    return KGEN_OK;
}

kgen_status kg_cpu_open(const kg_target *target, kg_device **device) {
    uint64_t seed;
    KG_TRY(read_seed(&seed));
    KG_KEEP(*device, malloc(sizeof **device));
    **device = (kg_device){.ops = &cpu_ops,
                           .target = *target,
                           .model = "CPU target",
                           .memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize(),
                           .order_seed = seed};
    return KGEN_OK;
}
