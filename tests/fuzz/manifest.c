/* Loads a template, then does all that needs no compiler: problems, spaces, schedules and source
 * text. The input is kernel.yaml, then k.cu, then part.yaml, with form feeds between. */
#include <string.h>

#include "backend/targets.h"
#include "gen/geometry.h"
#include "gen/space.h"
#include "gen/unit.h"
#include "tests/fuzz/harness.h"

enum { MOST_SHAPES = 2, MOST_COMBINATIONS = 256 /* to list; a larger space is only entered */ };

typedef struct {
    kg_arena *arena;
    const kg_template *t;
    const kg_target *target;
} subject;

static void generate(const subject *s, const kg_stages *stages, const kg_settings *variant) {
    kg_schedule schedule;
    if (!accepted(kg_schedule_stages(s->t, stages, s->target, variant->slots, &schedule)))
        return;
    for (int i = 0; i < schedule.count; i++) {
        const kg_geometry *geometry = &schedule.geometries[i];
        kg_unit unit;
        require(kg_block_threads(geometry) <= KG_MAX_BLOCK_THREADS);
        if (accepted(kg_unit_generate(s->arena, s->t, schedule.stages[i], geometry, s->target,
                                      variant->slots, &unit)))
            require(strlen(unit.files[0].text.data) == unit.files[0].text.size);
    }
}

/* A record keeps a variant as text, which must give the same variant back. */
static void use_variant(const subject *s, const kg_settings *problem, kg_settings *variant) {
    const kg_template *t = s->t;
    kg_settings_text text;
    kg_settings again;
    kg_settings_format(t, variant, t->params, KG_STYLE_PLAIN, &text);
    require(kg_variant_parse(t, s->target, problem, text.text, &again) == KGEN_OK);
    require(memcmp(again.slots, variant->slots, sizeof again.slots) == 0);
    for (int i = 0; i < t->tensor_count; i++)
        accepted(kg_tensor_alignment(t, i, variant->slots, &(size_t){0}));
    generate(s, &t->stages, variant);
}

static void use_space(const subject *s, const kg_settings *problem) {
    const kg_template *t = s->t;
    double combinations = 1;
    for (int slot = t->params.first; slot < t->params.end; slot++)
        combinations *= t->variables[slot].value_count;
    kg_space space = {0};
    kg_point point = {0};
    kg_settings variant;
    if (kg_space_mend(t, s->target, problem, &space, &point))
        require(kg_point_variant(t, s->target, problem, &point, &variant) == KGEN_OK);
    if (combinations > MOST_COMBINATIONS ||
        !accepted(kg_space_build(s->arena, t, s->target, problem, 1, &space)))
        return;
    for (int i = 0; i < space.count; i++) {
        require(kg_point_variant(t, s->target, problem, &space.points[i], &variant) == KGEN_OK);
        if (i == space.count - 1)
            use_variant(s, problem, &variant);
    }
}

static void use_shape(const subject *s, const char *shape) {
    const kg_template *t = s->t;
    kg_settings problem, again, variant;
    kg_settings_text text;
    if (!accepted(kg_problem_parse(t, s->target, shape, &problem)))
        return;
    kg_settings_format(t, &problem, kg_argument_slots(t), KG_STYLE_PLAIN, &text);
    require(kg_problem_parse(t, s->target, text.text, &again) == KGEN_OK);
    require(memcmp(again.slots, problem.slots, sizeof again.slots) == 0);
    accepted(kg_expr_eval_or(t->cost_bytes, problem.slots, 0, &(int64_t){0}));
    use_space(s, &problem);
    if (!accepted(kg_variant_parse(t, s->target, &problem, NULL, &variant)))
        return;
    use_variant(s, &problem, &variant);
    variant.slots[t->data_slot] = t->variables[t->data_slot].values[0];
    generate(s, &t->generate, &variant);
    generate(s, &t->reference, &variant);
    generate(s, &t->check, &variant);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const archs[] = {"sm_90", "gfx950", "cpu"};
    static const char *const files[] = {KG_MANIFEST_NAME, "k.cu", "part.yaml"};
    kg_arena arena = {0};
    const uint8_t *at = data, *end = data + size;
    for (int i = 0; i < KG_COUNT(files); i++) {
        const uint8_t *feed = memchr(at, '\f', (size_t)(end - at));
        fuzz_file(&arena, files[i], at, (size_t)((feed ? feed : end) - at));
        at = feed ? feed + 1 : end;
    }
    kg_template *t;
    if (accepted(kg_template_load(fuzz_folder(), &t))) {
        subject s = {&arena, .t = t};
        require(kg_target_find(archs[size % KG_COUNT(archs)], &s.target) == KGEN_OK);
        use_shape(&s, NULL);
        for (int i = 0; i < t->check_shapes.count && i < MOST_SHAPES; i++)
            use_shape(&s, t->check_shapes.items[i]);
        kg_template_free(t);
    }
    kg_arena_free(&arena);
    return 0;
}
