/* Stages with their code loaded and their arguments worked out. Plans, the tuner's candidates and
 * the kernels that test them all launch through here. */
#pragma once

#include "backend/device.h"
#include "gen/template.h"

/* The code loaded on one device, by source hash. For one thread at a time. */
typedef struct {
    kgen_store *store;
    kg_device *device;
    struct kg_loaded *latest;
} kg_loader;

/* No pipeline built by this loader may launch afterwards. The loader can be used again. */
void kg_loader_clear(kg_loader *loader);

typedef struct {
    kg_arg_kind kind;
    int64_t value; /* an integer, a workspace offset, or the index of a pointer, scalar or map */
} kg_step_arg;

typedef struct {
    const kg_function *function;
    kg_geometry geometry;
    kg_step_arg *args;
    int arg_count;
} kg_step;

typedef struct {
    bool is_empty;
    kg_step_arg buffer;
    unsigned char encoded[KG_MAP_BYTES];
} kg_step_map;

typedef struct {
    kg_device *device;
    kg_step *steps;
    int step_count;
    kg_step_map *maps; /* those that the steps take */
    int map_count;
    size_t workspace_bytes;
    bool was_compiled;
} kg_pipeline;

/* The pipeline lives in the arena. See kg_store_binary for `timed_with`. */
kgen_status kg_pipeline_build(kg_arena *arena, kg_loader *loader, const kg_template *t,
                              const kg_stages *stages, const int64_t *slots, const char *timed_with,
                              kg_pipeline *pipeline);

/* Checks nothing and allocates nothing. */
kgen_status kg_pipeline_launch(const kg_pipeline *pipeline, void *const *pointers,
                               const double *scalars, void *workspace, void *stream);
