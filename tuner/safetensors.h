/* safetensors files: an 8-byte length, a JSON header of that length, then the tensors' bytes. */
#pragma once

#include "gen/geometry.h"

enum { KG_MAX_HEADER_BYTES = 1 << 20 };

typedef struct {
    const char *name;
    kg_layout layout;
    const void *data;
} kg_named_tensor;

/* The tensors live in the arena. `path` is for messages. */
kgen_status kg_safetensors_parse(kg_arena *arena, const char *path, kg_bytes file,
                                 kg_named_tensor **tensors, int *count);

kgen_status kg_safetensors_read(kg_arena *arena, const char *path, kg_named_tensor **tensors,
                                int *count);

kgen_status kg_safetensors_write(const char *path, const kg_named_tensor *tensors, int count);
