/* safetensors files: an 8-byte length, a JSON header of that length, then the tensors' bytes. */
#pragma once

#include "gen/geometry.h"

enum { CLI_MAX_HEADER_BYTES = 1 << 20 };

typedef struct {
    const char *name;
    kg_layout layout;
    const void *data;
} cli_tensor;

/* The tensors live in the arena. `path` is for messages. */
kgen_status cli_safetensors_parse(kg_arena *arena, const char *path, kg_bytes file,
                                  cli_tensor **tensors, int *count);

kgen_status cli_safetensors_write(const char *path, const cli_tensor *tensors, int count);
