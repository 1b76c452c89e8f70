/* Element types of tensors. Packed and FP8 data are u8. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;
    const char *device_type;
    int bytes;
    bool is_float;
} kg_dtype;

enum { KG_DTYPE_COUNT = 12 };

extern const kg_dtype kg_dtypes[KG_DTYPE_COUNT];
