#include "tests/support/topk_case.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

enum { GUARD_BYTES = 256, POISON = 0x5a };

typedef struct {
    const char *name;
    int mantissa_bits;
    uint32_t one, infinity, sign;
} format;

static const format formats[] = {{"f32", 23, 0x3f800000, 0x7f800000, 0x80000000},
                                 {"f16", 10, 0x3c00, 0x7c00, 0x8000},
                                 {"bf16", 7, 0x3f80, 0x7f80, 0x8000}};

const char *topk_options(const topk_case *c) {
    static const char *const tie_breaks[] = {"any", "low", "high"};
    return text_of("dtype=%s tie_break=%s", formats[c->dtype].name, tie_breaks[c->tie_break]);
}

size_t topk_element_bytes(const topk_case *c, int tensor) {
    return (tensor == SCORES || tensor == VALUES) && c->dtype != TOPK_F32 ? 2 : 4;
}

static int64_t pages_for(const topk_case *c, int64_t columns) {
    int64_t size = c->dims[PAGE_SIZE];
    return size ? (columns + size - 1) / size : 0;
}

void topk_allocate(topk_case *c) {
    int64_t k = c->dims[K], pages = pages_for(c, c->dims[COLS]);
    const int64_t widths[TOPK_TENSORS] = {c->dims[COLS], 1, pages, k, pages ? k : 0, k};
    for (int i = 0; i < TOPK_TENSORS; i++) {
        size_t element = topk_element_bytes(c, i);
        c->bytes[i] = c->omit[i] ? 0 : (size_t)(c->dims[ROWS] * widths[i]) * element;
        size_t room = c->bytes[i] + (size_t)4 * GUARD_BYTES;
        char *memory = kg_arena_array(&c->arena, room, 1);
        assert_non_null(memory);
        memset(memory, POISON, room);
        memory += GUARD_BYTES + -(uintptr_t)memory % GUARD_BYTES + (size_t)c->offset * element;
        c->tensors[i] = c->bytes[i] ? memory : NULL;
    }
}

void topk_release(topk_case *c) {
    kg_arena_free(&c->arena);
}

static uint32_t bits_at(const topk_case *c, int tensor, int64_t at) {
    const void *data = c->tensors[tensor];
    return topk_element_bytes(c, tensor) == 2 ? ((const uint16_t *)data)[at]
                                              : ((const uint32_t *)data)[at];
}

static void set_bits(topk_case *c, int tensor, int64_t at, uint32_t bits) {
    if (topk_element_bytes(c, tensor) == 2)
        ((uint16_t *)c->tensors[tensor])[at] = (uint16_t)bits;
    else
        ((uint32_t *)c->tensors[tensor])[at] = bits;
}

static int64_t length_of(const topk_case *c, int64_t row) {
    int64_t length = c->tensors[LENGTHS] ? (int32_t)bits_at(c, LENGTHS, row) : c->dims[COLS];
    return length < 0 ? 0 : length > c->dims[COLS] ? c->dims[COLS] : length;
}

static uint32_t draw_score(const format *f, topk_data data, int64_t column, uint64_t *seed) {
    uint64_t draw = kg_random(seed), burst = (uint64_t)column / 200;
    uint32_t r = (uint32_t)draw, sign = draw >> 63 ? f->sign : 0, pick = (draw >> 32) % 32;
    uint32_t octave = 1U << f->mantissa_bits, nan = sign | (f->infinity + 1 + r % (octave - 1));
    uint32_t spread = sign | (f->one - 4 * octave + r % (6 * octave));
    const uint32_t scores[DATA_COUNT] = {
        [DATA_SPREAD] = spread,
        [DATA_NARROW] = f->one - 12 + r % 25,
        [DATA_NARROW_BIN] = f->one + r % (octave / 50),
        [DATA_SUBNORMAL] = sign | r % octave,
        [DATA_TWO_VALUES] = f->one + r % 2,
        [DATA_ALL_EQUAL] = f->sign | f->one,
        [DATA_MASKED] = r % 512 ? f->sign | f->infinity : f->one + pick,
        [DATA_HUGE] = sign | (f->infinity - 1 - r % (4 * octave)),
        [DATA_SPECIAL] = pick == 0 ? nan : sign | (pick == 1 ? f->infinity : pick % 3),
        [DATA_ZEROS] = sign,
        [DATA_MOSTLY_NAN] = pick < 24 ? nan : sign | f->infinity,
        [DATA_ANY_BITS] = r,
        [DATA_RISING] = f->one + (uint32_t)column / (f->sign >> 16 ? 1 : 16),
        [DATA_BURSTS] = f->one + (uint32_t)(kg_random(&burst) % (4ULL * octave)) + r % 4};
    return scores[data];
}

static int64_t draw_length(const topk_case *c, uint64_t *seed) {
    int cols = (int)c->dims[COLS], k = (int)c->dims[K];
    const int edges[] = {INT32_MIN, 0, 1, k - 1, k, k + 1, cols - 1, cols, INT32_MAX};
    int pick = kg_random_below(seed, 2 * KG_COUNT(edges));
    return pick < KG_COUNT(edges) ? edges[pick] : kg_random_below(seed, cols + 1);
}

void topk_fill(topk_case *c, topk_data data, uint64_t seed) {
    const format *f = &formats[c->dtype];
    int64_t cols = c->dims[COLS], pages = pages_for(c, cols);
    for (int64_t row = 0; row < c->dims[ROWS]; row++) {
        if (c->tensors[LENGTHS])
            set_bits(c, LENGTHS, row, (uint32_t)draw_length(c, &seed));
        int64_t length = length_of(c, row);
        for (int64_t at = 0; at < cols; at++)
            set_bits(c, SCORES, row * cols + at,
                     at < length ? draw_score(f, data, at, &seed) : f->infinity + at % 2);
        for (int64_t at = 0; at < pages; at++) {
            int page = kg_random_below(&seed, (int)(INT32_MAX / c->dims[PAGE_SIZE]));
            set_bits(c, PAGE_TABLE, row * pages + at, at < pages_for(c, length) ? page : -1);
        }
    }
    for (int i = INDICES; i < TOPK_TENSORS; i++)
        if (c->tensors[i])
            memset(c->tensors[i], POISON, c->bytes[i]);
}

/* A double that orders as the score ranks. */
static double rank_of(const format *f, uint32_t bits) {
    uint32_t magnitude = bits & ~f->sign;
    if (magnitude > f->infinity)
        return INFINITY;
    int exponent = (int)(magnitude >> f->mantissa_bits), bias = (int)(f->one >> f->mantissa_bits);
    double fraction = ldexp(magnitude % (1U << f->mantissa_bits), -f->mantissa_bits);
    double size = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
    return (bits & f->sign ? -1 : 1) * (magnitude == f->infinity ? DBL_MAX : size);
}

typedef struct {
    double rank;
    int64_t tie_rank, column;
} candidate;

static int best_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return (a->tie_rank < b->tie_rank) - (a->tie_rank > b->tie_rank);
}

static int64_t slot_of(const topk_case *c, int64_t row, int64_t column) {
    int64_t size = c->dims[PAGE_SIZE], first = row * pages_for(c, c->dims[COLS]);
    return (int32_t)bits_at(c, PAGE_TABLE, first + column / size) * size + column % size;
}

#define wrong(...) kg_fail(KGEN_ERROR_WRONG, __VA_ARGS__)

/* Entry `at` of every output must stand for this column, or for padding if it is -1. */
static kgen_status check_entry(const topk_case *c, int64_t row, int64_t at, int64_t column) {
    const format *f = &formats[c->dtype];
    if (c->tensors[INDICES] && (int32_t)bits_at(c, INDICES, at) != column)
        return wrong("the index is %d, not %ld", (int32_t)bits_at(c, INDICES, at), column);
    if (c->tensors[SLOTS] &&
        (int32_t)bits_at(c, SLOTS, at) != (column < 0 ? -1 : slot_of(c, row, column)))
        return wrong("the slot is not that of column %ld", column);
    uint32_t value =
        column < 0 ? f->sign | f->infinity : bits_at(c, SCORES, row * c->dims[COLS] + column);
    if (c->tensors[VALUES] && bits_at(c, VALUES, at) != value)
        return wrong("the value has bits %x, not %x", bits_at(c, VALUES, at), value);
    return KGEN_OK;
}

/* With no indices, the page table is read backwards; two columns may then share a slot. */
static int64_t column_at(const topk_case *c, int64_t row, int64_t at, const bool *is_chosen) {
    if (c->tensors[INDICES])
        return (int32_t)bits_at(c, INDICES, at);
    int64_t slot = (int32_t)bits_at(c, SLOTS, at), size = c->dims[PAGE_SIZE];
    for (int64_t column = slot & (size - 1); column < length_of(c, row); column += size)
        if (slot_of(c, row, column) == slot && !is_chosen[column])
            return column;
    return -1;
}

static kgen_status check_row(const topk_case *c, int64_t row, candidate *sorted, bool *is_chosen) {
    int64_t k = c->dims[K], length = length_of(c, row);
    memset(is_chosen, 0, (size_t)length);
    for (int64_t j = 0; j < k; j++) {
        int64_t column = j >= length ? -1 : j;
        if (length > k) {
            column = column_at(c, row, row * k + j, is_chosen);
            if (column < 0 || column >= length || is_chosen[column])
                return wrong("entry %ld is column %ld: out of range, or a repeat", j, column);
            is_chosen[column] = true;
        }
        if (check_entry(c, row, row * k + j, column) != KGEN_OK)
            return kg_blame(KGEN_ERROR_WRONG, "entry %ld", j);
    }
    if (length <= k)
        return KGEN_OK;

    for (int64_t at = 0; at < length; at++)
        sorted[at] =
            (candidate){rank_of(&formats[c->dtype], bits_at(c, SCORES, row * c->dims[COLS] + at)),
                        c->tie_break == TIE_HIGH ? at : -at, at};
    qsort(sorted, (size_t)length, sizeof *sorted, best_first);
    for (int64_t i = 0; i < length; i++) {
        bool is_free = c->tie_break == TIE_ANY && sorted[i].rank == sorted[k - 1].rank;
        if (!is_free && is_chosen[sorted[i].column] != (i < k))
            return wrong("column %ld ranks %ld, and is %s", sorted[i].column, i,
                         i < k ? "left out" : "chosen");
    }
    return KGEN_OK;
}

static kgen_status check_guards(const topk_case *c) {
    for (int i = 0; i < TOPK_TENSORS; i++) {
        const char *data = c->tensors[i];
        for (int at = 0; data && at < GUARD_BYTES; at++)
            if (data[-1 - at] != POISON || data[c->bytes[i] + at] != POISON)
                return wrong("memory beside tensor %d was written", i);
    }
    return KGEN_OK;
}

kgen_status topk_check(const topk_case *c) {
    candidate *sorted = malloc((size_t)c->dims[COLS] * sizeof *sorted);
    bool *is_chosen = malloc((size_t)c->dims[COLS]);
    kgen_status status = sorted && is_chosen ? check_guards(c) : kg_no_memory();
    for (int64_t row = 0; row < c->dims[ROWS] && status == KGEN_OK; row++)
        if ((status = check_row(c, row, sorted, is_chosen)) != KGEN_OK)
            kg_prefix_message("rows=%ld cols=%ld k=%ld page_size=%ld, row %ld of length %ld",
                              c->dims[ROWS], c->dims[COLS], c->dims[K], c->dims[PAGE_SIZE], row,
                              length_of(c, row));
    free(sorted);
    free(is_chosen);
    return status;
}
