/* Every built-in on every architecture, with no GPU: its default is legal and its stages compile.
 */
#include "backend/compiler.h"
#include "backend/targets.h"
#include "base/random.h"
#include "gen/geometry.h"
#include "gen/space.h"
#include "gen/unit.h"
#include "tests/support/support.h"

static const char *const compiled_architectures[] = {"sm_80", "sm_90", "sm_100"};

/* One of the template's own shapes, with some options and sizes drawn anew. False if the template
 * refuses that problem. */
static bool draw_problem(const kg_template *t, const kg_target *target, uint64_t *seed,
                         kg_settings *problem) {
    const kg_shapes *shapes = kg_random_below(seed, 2) ? &t->tune_shapes : &t->check_shapes;
    assert_true(shapes->count > 0);
    kg_settings_init(t, target, problem);
    assert_ok(kg_settings_parse(t, shapes->items[kg_random_below(seed, shapes->count)],
                                kg_argument_slots(t), problem));
    for (int slot = t->options.first; slot < t->dims.end; slot++) {
        const kg_variable *v = &t->variables[slot];
        if (kg_random_below(seed, 2) || !(v->values || problem->given[slot]))
            continue;
        int size = 1 << kg_random_below(seed, 22);
        size += kg_random_below(seed, 2) * kg_random_below(seed, size);
        problem->given[slot] = true;
        problem->slots[slot] = v->values ? v->values[kg_random_below(seed, v->value_count)] : size;
    }
    return kg_problem_complete(t, problem) == KGEN_OK;
}

static void assert_defaults_are_legal(const kg_template *t, const kg_target *target) {
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < 4000; round++) {
        kg_settings problem, variant;
        kg_settings_text text;
        if (!draw_problem(t, target, &seed, &problem))
            continue;
        accepted++;
        if (kg_variant_parse(t, target, &problem, NULL, &variant) != KGEN_OK)
            fail_msg("%s %s on %s: %s", t->name,
                     kg_settings_format(t, &problem, kg_argument_slots(t), KG_STYLE_PLAIN, &text),
                     target->arch, kgen_error_message());
    }
    assert_true(accepted >= 100);
}

static void the_default_variant_is_legal_for_any_shape(void **state) {
    (void)state;
    for (const char *const *name = kg_builtin_names; *name; name++) {
        kg_template *t;
        assert_ok(kg_template_load(*name, &t));
        for (const kg_target *target = kg_targets; *target->arch; target++)
            assert_defaults_are_legal(t, target);
        kg_template_free(t);
    }
}

/* Compiles those of the variant's stages that are not yet marked, and marks them. */
static void compile_new_stages(const kg_template *t, const kg_stages *stages,
                               const kg_target *target, const kg_settings *variant, bool *marks) {
    kg_schedule schedule;
    assert_ok(kg_schedule_stages(t, stages, target, variant->slots, &schedule));
    for (int i = 0; i < schedule.count; i++) {
        bool *is_compiled = &marks[schedule.stages[i] - stages->items];
        if (*is_compiled)
            continue;
        kg_unit unit;
        kg_bytes binary;
        assert_ok(kg_unit_generate(&test_arena, t, schedule.stages[i], &schedule.geometries[i],
                                   target, variant->slots, &unit));
        assert_ok(kg_nvrtc.compile(&test_arena, &unit, target, &binary));
        assert_memory_equal(binary.data, "\177ELF", 4);
        *is_compiled = true;
    }
}

/* Walks the spaces of the shapes to tune, and marks in `reached` the kernel's stages that it met.
 */
static void compile_each_stage(const kg_template *t, const kg_target *target, bool *reached) {
    const kg_stages *groups[] = {&t->stages, &t->generate, &t->reference, &t->check};
    bool marks[KG_COUNT(groups)][KG_MAX_STAGES] = {{false}};
    for (int shape = 0; shape < t->tune_shapes.count; shape++) {
        kg_settings problem, variant;
        kg_space space;
        assert_ok(kg_problem_parse(t, target, t->tune_shapes.items[shape], &problem));
        assert_ok(kg_variant_parse(t, target, &problem, NULL, &variant));
        for (int group = 0; group < KG_COUNT(groups); group++)
            compile_new_stages(t, groups[group], target, &variant, marks[group]);
        assert_ok(kg_space_build(&test_arena, t, target, &problem, 0, &space));
        for (int i = 0; i < space.count; i++) {
            assert_ok(kg_point_variant(t, target, &problem, &space.points[i], &variant));
            compile_new_stages(t, &t->stages, target, &variant, marks[0]);
        }
    }
    for (int i = 0; i < t->stages.count; i++)
        reached[i] |= marks[0][i];
}

static void every_stage_compiles_with_nvrtc(void **state) {
    (void)state;
    const char *identity;
    if (kg_nvrtc.identify(&identity) != KGEN_OK) {
        print_message("no NVRTC: %s\n", kgen_error_message());
        skip();
    }
    for (const char *const *name = kg_builtin_names; *name; name++) {
        kg_template *t;
        bool reached[KG_MAX_STAGES] = {false};
        assert_ok(kg_template_load(*name, &t));
        for (int i = 0; i < KG_COUNT(compiled_architectures); i++) {
            const kg_target *target;
            assert_ok(kg_target_find(compiled_architectures[i], &target));
            compile_each_stage(t, target, reached);
        }
        for (int i = 0; i < t->stages.count; i++)
            if (!reached[i])
                fail_msg("no shape to tune reaches %s", t->stages.items[i].entry);
        kg_template_free(t);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_variant_is_legal_for_any_shape),
        cmocka_unit_test(every_stage_compiles_with_nvrtc),
    };
    return run_test_group(tests);
}
