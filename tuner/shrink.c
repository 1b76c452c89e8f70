#include "tuner/shrink.h"

#include <string.h>

#include "gen/twins.h"

/* A first, a middle and a last. */
enum { FEW = 3 };

typedef struct {
    kg_settings variant;
    kg_hash code;
    double blocks;
    size_t bytes;
} sizing;

/* Where some stages multiply, only theirs count. A part of a tile costs as much as a whole one, so
 * to thin the other stages would save nothing, and leave most of the tile untested. */
static double count_blocks(const kg_schedule *schedule) {
    double all = 0, multiplying = 0;
    for (int i = 0; i < schedule->count; i++) {
        double blocks = kg_grid_blocks(&schedule->geometries[i]);
        all += blocks;
        multiplying += schedule->stages[i]->work[KG_WORK_MATRIX] ? blocks : 0;
    }
    return multiplying > 0 ? multiplying : all;
}

static kgen_status size_up(const kg_template *t, const kg_target *target,
                           const kg_settings *variant, sizing *s) {
    kg_schedule schedule;
    *s = (sizing){.variant = *variant};
    KG_TRY(kg_problem_complete(t, &s->variant));
    KG_TRY(kg_variant_complete(t, target, &s->variant));
    KG_TRY(kg_schedule_stages(t, &t->stages, target, s->variant.slots, &schedule));
    KG_TRY(kg_sources_hash(t, target, &s->variant, &schedule, &s->code));
    uint32_t stages = kg_active_stages(&t->stages, s->variant.slots);
    kg_hash_add(&s->code, &stages, sizeof stages);
    s->blocks = count_blocks(&schedule);
    for (int i = 0; i < t->tensor_count; i++) {
        kg_layout layout;
        KG_TRY(kg_tensor_layout(&t->tensors[i], s->variant.slots, &layout));
        s->bytes += layout.bytes;
    }
    return KGEN_OK;
}

/* Whether the grid spans at least three blocks along this dim: two more halvings would each thin
 * it. Where the template refuses those, the whole grid must do. */
static bool spans_a_few_blocks(const kg_template *t, const kg_target *target, const sizing *s,
                               int slot) {
    sizing last = *s, next;
    for (int i = 0; i < 2; i++, last = next) {
        kg_settings variant = last.variant;
        variant.slots[slot] = (variant.slots[slot] + 1) / 2;
        if (size_up(t, target, &variant, &next) != KGEN_OK)
            return s->blocks >= FEW;
        if (next.blocks >= last.blocks)
            return false;
    }
    return true;
}

static int64_t power_of_two_below(int64_t size) {
    int64_t power = 1;
    while (power <= (size - 1) / 2)
        power *= 2;
    return power;
}

/* To an odd size where the template allows one, since edges are where kernels go wrong. A power of
 * two is the last resort, for a dim that must stay a multiple of one. */
static bool halve(const kg_template *t, const kg_target *target, const sizing *whole, int slot,
                  sizing *half) {
    kg_settings variant = whole->variant;
    int64_t size = variant.slots[slot],
            sizes[] = {size / 2 | 1, size / 2, power_of_two_below(size)};
    for (int i = 0; i < KG_COUNT(sizes) && variant.given[slot]; i++) {
        variant.slots[slot] = sizes[i];
        if (sizes[i] >= FEW && sizes[i] < size && size_up(t, target, &variant, half) == KGEN_OK &&
            half->bytes < whole->bytes && strcmp(half->code.hex, whole->code.hex) == 0 &&
            (half->blocks >= whole->blocks || spans_a_few_blocks(t, target, half, slot)))
            return true;
    }
    return false;
}

static bool is_better_step(const sizing *a, const sizing *b) {
    return a->blocks != b->blocks ? a->blocks < b->blocks : a->bytes < b->bytes;
}

kgen_status kg_shrink(const kg_template *t, const kg_target *target, const kg_settings *variant,
                      size_t most_bytes, kg_settings *small, size_t *bytes) {
    sizing now, half;
    *small = *variant;
    for (int slot = t->params.first; slot < t->params.end; slot++)
        small->given[slot] = true; /* or a default would follow the dims */
    KG_TRY(size_up(t, target, small, &now));
    /* So that a grid of one block for each multiprocessor still loops. */
    small->slots[KG_SLOT_MULTIPROCESSORS] = FEW;
    if (size_up(t, target, small, &half) == KGEN_OK && strcmp(half.code.hex, now.code.hex) == 0)
        now = half;
    for (bool has_shrunk = true; has_shrunk;) {
        sizing best = now;
        for (int slot = t->dims.first; slot < t->dims.end; slot++)
            if (halve(t, target, &now, slot, &half) && is_better_step(&half, &best))
                best = half;
        has_shrunk = best.bytes < now.bytes && (now.bytes > most_bytes || best.blocks < now.blocks);
        if (has_shrunk)
            now = best;
    }
    *small = now.variant;
    *bytes = now.bytes;
    return KGEN_OK;
}

kgen_status kg_code_hash(const kg_template *t, const kg_target *target, const kg_settings *variant,
                         kg_hash *hash) {
    sizing s;
    KG_TRY(size_up(t, target, variant, &s));
    *hash = s.code;
    return KGEN_OK;
}

kgen_status kg_problem_transfer(const kg_template *t, const kg_target *to,
                                const kg_settings *variant, kg_settings *problem) {
    kg_settings facts;
    kg_settings_init(t, to, &facts);
    *problem = *variant;
    memcpy(problem->slots, facts.slots, KG_FACT_COUNT * sizeof *facts.slots);
    for (int slot = t->options.first; slot < t->dims.end; slot++)
        problem->given[slot] = !variant->inactive[slot]; /* or a default would follow the facts */
    KG_TRY(kg_problem_complete(t, problem));
    for (const kg_tensor *tensor = t->tensors; tensor < t->tensors + t->tensor_count; tensor++) {
        kg_layout here, there;
        KG_TRY(kg_tensor_layout(tensor, variant->slots, &here));
        KG_TRY(kg_tensor_layout(tensor, problem->slots, &there));
        if (here.dtype != there.dtype || memcmp(here.shape, there.shape, sizeof here.shape) != 0)
            return kg_invalid("the tensor '%s' is not the same on %s", tensor->name, to->arch);
    }
    return KGEN_OK;
}
