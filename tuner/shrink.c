#include "tuner/shrink.h"

#include <string.h>

#include "gen/geometry.h"
#include "gen/unit.h"

/* A first, a middle and a last. */
enum { LEAST_DIM = 3 };

typedef struct {
    kg_settings variant;
    kg_hash code;
    double blocks;
    size_t bytes;
} sizing;

static kgen_status measure(kg_arena *arena, const kg_template *t, const kg_target *target,
                           sizing *s) {
    kg_schedule schedule;
    KG_TRY(kg_problem_complete(t, &s->variant));
    KG_TRY(kg_variant_complete(t, target, &s->variant));
    KG_TRY(kg_schedule_stages(t, &t->stages, target, s->variant.slots, &schedule));
    for (int i = 0; i < schedule.count; i++) {
        const kg_geometry *g = &schedule.geometries[i];
        kg_unit unit;
        KG_TRY(kg_unit_generate(arena, t, schedule.stages[i], g, target, s->variant.slots, &unit));
        kg_hash_add_text(&s->code, unit.hash.hex);
        s->blocks += (double)g->grid[0] * g->grid[1] * g->grid[2];
    }
    for (int i = 0; i < t->tensor_count; i++) {
        kg_layout layout;
        KG_TRY(kg_tensor_layout(&t->tensors[i], s->variant.slots, &layout));
        s->bytes += layout.bytes;
    }
    return KGEN_OK;
}

static kgen_status size_up(const kg_template *t, const kg_target *target,
                           const kg_settings *variant, sizing *s) {
    kg_arena arena = {0};
    *s = (sizing){.variant = *variant};
    kgen_status status = measure(&arena, t, target, s);
    kg_arena_free(&arena);
    return status;
}

/* To an odd size where the template allows one, since edges are where kernels go wrong. */
static bool halve(const kg_template *t, const kg_target *target, const sizing *whole, int slot,
                  sizing *half) {
    kg_settings variant = whole->variant;
    int64_t size = variant.slots[slot], sizes[] = {size / 2 | 1, size / 2};
    for (int i = 0; i < KG_COUNT(sizes) && variant.given[slot]; i++) {
        variant.slots[slot] = sizes[i];
        if (sizes[i] >= LEAST_DIM && sizes[i] < size &&
            size_up(t, target, &variant, half) == KGEN_OK && half->bytes < whole->bytes &&
            strcmp(half->code.hex, whole->code.hex) == 0)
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

kgen_status kg_variant_transfer(const kg_template *t, const kg_target *from, const kg_target *to,
                                const kg_settings *variant, kg_settings *moved) {
    kg_settings facts;
    kg_schedule here, there;
    kg_settings_init(t, to, &facts);
    *moved = *variant;
    memcpy(moved->slots, facts.slots, KG_FACT_COUNT * sizeof *facts.slots);
    KG_TRY(kg_problem_complete(t, moved));
    KG_TRY(kg_variant_complete(t, to, moved));
    KG_TRY(kg_schedule_stages(t, &t->stages, from, variant->slots, &here));
    KG_TRY(kg_schedule_stages(t, &t->stages, to, moved->slots, &there));
    bool is_same = here.count == there.count;
    for (int i = 0; is_same && i < here.count; i++)
        is_same = here.stages[i] == there.stages[i];
    return is_same ? KGEN_OK : kg_invalid("%s runs other stages than %s", to->arch, from->arch);
}
