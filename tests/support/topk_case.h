/* Seeded top-k problems in host memory, and an oracle that shares no code with the kernels. */
#pragma once

#include <stdbool.h>

#include "tests/support/support.h"

enum { SCORES, LENGTHS, PAGE_TABLE, INDICES, SLOTS, VALUES, TOPK_TENSORS };
enum { ROWS, COLS, K, PAGE_SIZE, TOPK_DIMS };

typedef enum { TOPK_F32, TOPK_F16, TOPK_BF16 } topk_dtype;
typedef enum { TIE_ANY, TIE_LOW, TIE_HIGH } topk_tie_break;

typedef enum {
    DATA_SPREAD,
    DATA_NARROW,
    DATA_NARROW_BIN,
    DATA_SUBNORMAL,
    DATA_TWO_VALUES,
    DATA_ALL_EQUAL,
    DATA_MASKED,
    DATA_HUGE,
    DATA_SPECIAL,
    DATA_ZEROS,
    DATA_MOSTLY_NAN,
    DATA_ANY_BITS,
    DATA_RISING,
    DATA_BURSTS,
    DATA_COUNT
} topk_data;

typedef struct {
    int64_t dims[TOPK_DIMS];
    topk_dtype dtype;
    topk_tie_break tie_break;
    bool omit[TOPK_TENSORS];
    int offset; /* of each tensor from an aligned address, in elements */

    /* Set by topk_allocate. An absent tensor is NULL and has no bytes. */
    void *tensors[TOPK_TENSORS];
    size_t bytes[TOPK_TENSORS];
    kg_arena arena;
} topk_case;

/* Like "dtype=f32 tie_break=any". */
const char *topk_options(const topk_case *c);

size_t topk_element_bytes(const topk_case *c, int tensor);

void topk_allocate(topk_case *c);
void topk_release(topk_case *c);

/* These two assert nothing, so any thread may call them. */

/* Makes new inputs, with winners planted past each length, and poisons the outputs. */
void topk_fill(topk_case *c, topk_data data, uint64_t seed);

/* KGEN_ERROR_WRONG, with the first fault as its message, unless the outputs are right. */
kgen_status topk_check(const topk_case *c);
