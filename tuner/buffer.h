/* Device memory with guard bytes on both sides. A zeroed buffer is empty. */
#pragma once

#include "backend/device.h"

typedef struct {
    size_t margin; /* set at first for that many more guard bytes at each end, laid only once */
    char *allocation;
    size_t capacity; /* between the margins */
    char *data;
    size_t bytes;
} kg_buffer;

/* Makes `data` hold `bytes`, starting `offset` (below 256) past an aligned address, and lays the
 * guards. The memory is kept if it is large enough; the contents are not. */
kgen_status kg_buffer_place(kg_device *device, kg_buffer *buffer, size_t bytes, size_t offset);

/* Fills it with bytes that are absurd as most dtypes. Odd and even rounds differ. */
int kg_poison_byte(int round);
kgen_status kg_buffer_poison(kg_device *device, const kg_buffer *buffer, int round);

/* KGEN_ERROR_WRONG if a guard was written to. */
kgen_status kg_buffer_check(kg_device *device, const kg_buffer *buffer, const char *name);

void kg_buffer_release(kg_device *device, kg_buffer *buffer);
