/* Every built-in on every architecture, with no GPU: its default is legal, and it compiles. */
#include <string.h>

#include "backend/compiler.h"
#include "backend/targets.h"
#include "base/random.h"
#include "tests/support/manifests.h"
#include "tests/support/stages.h"
#include "tuner/inspect/resources.h"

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
    for (int slot = t->options.first; slot < t->options.end; slot++) {
        kg_settings_complete(t, (kg_slots){slot, slot + 1}, problem);
        problem->given[slot] &= !problem->inactive[slot]; /* to give it would be refused */
        kg_settings_complete(t, (kg_slots){slot, slot + 1}, problem);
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

static void compile_stage(void *context, const kg_unit *unit, const kg_geometry *geometry,
                          const kg_target *target) {
    const kg_compiler *compiler = context;
    kg_bytes binary;
    kg_resources resources;
    assert_ok(compiler->compile(&test_arena, unit, target, &binary));
    assert_ok(kg_resources_read(binary, unit->entry, target, geometry, &resources));
    assert_true(resources.registers > 0);
    assert_true(resources.resident_blocks >= (int)geometry->occupancy);
}

/* The stages that test a kernel are plain code, so the first architecture does for them. */
static void compile_every_stage(const kg_compiler *compiler, const char *const *architectures,
                                bool must_reach_all) {
    require_compiler(compiler);
    const char *met = " ", *missed = "";
    for (const char *const *name = kg_builtin_names; *name; name++) {
        bool reached[KG_MAX_STAGES] = {false};
        kg_template *t = template_in(*name);
        for (const char *const *arch = architectures; *arch; arch++)
            visit_each_stage(t, target_named(*arch),
                             arch == architectures ? ALL_STAGES : KERNEL_STAGES, compile_stage,
                             (void *)compiler, reached);
        for (int i = 0; i < t->stages.count; i++) {
            const char **list = reached[i] ? &met : &missed;
            *list = text_of("%s%s ", *list, t->stages.items[i].place);
        }
        kg_template_free(t);
    }
    /* A shared part's stage need only be met in one of the templates that include it. */
    char *rest = text_of("%s", missed);
    for (const char *place; must_reach_all && *(place = strsep(&rest, " "));)
        if (!strstr(met, text_of(" %s ", place)))
            fail_msg("no shape reaches the stage at %s", place);
    kg_template *words = template_in("tests/templates/vocabulary");
    visit_each_stage(words, target_named(architectures[0]), ALL_STAGES, compile_stage,
                     (void *)compiler, (bool[KG_MAX_STAGES]){false});
    kg_template_free(words);
}

static void every_stage_compiles_with_nvrtc(void **state) {
    (void)state;
    compile_every_stage(&kg_nvrtc, (const char *const[]){"sm_80", "sm_90", "sm_100", NULL}, true);
}

/* gfx942 is left to hipRTC, and to the estimates of test_kernel_builtins. */
static void every_stage_for_amd_compiles_with_clang(void **state) {
    (void)state;
    compile_every_stage(&kg_clang_amd, (const char *const[]){"gfx950", "gfx90a", NULL}, false);
}

static void every_stage_for_amd_compiles_with_hiprtc(void **state) {
    (void)state;
    compile_every_stage(&kg_hiprtc, (const char *const[]){"gfx942", NULL}, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_variant_is_legal_for_any_shape),
        cmocka_unit_test(every_stage_compiles_with_nvrtc),
        cmocka_unit_test(every_stage_for_amd_compiles_with_clang),
        cmocka_unit_test(every_stage_for_amd_compiles_with_hiprtc),
    };
    return run_test_group(tests);
}
