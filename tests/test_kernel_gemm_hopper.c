/* gemm's path for Hopper, as far as it can be judged with no card: what it compiles to, and how
 * its defaults fill the chip. */
#include <string.h>

#include "backend/compiler.h"
#include "base/random.h"
#include "gen/geometry.h"
#include "gen/space.h"
#include "gen/unit.h"
#include "tests/support/manifests.h"
#include "tuner/inspect/resources.h"

static const char *const formats[] = {
    "bf16",  "fp8 a_elem=e5m2", "mxfp8 b_elem=e5m2",
    "nvfp4", "mxfp4",           "mxfp4 shuffle_scales=1 shuffle_b=1"};

static int product_stage(const kg_template *t, const kg_settings *variant, kg_schedule *schedule) {
    assert_ok(kg_schedule_stages(t, &t->stages, target_named("sm_90"), variant->slots, schedule));
    for (int i = 0; i < schedule->count; i++)
        if (strcmp(schedule->stages[i]->entry, "gemm_hopper") == 0)
            return i;
    fail_msg("the variant is not on the hopper path");
    return 0;
}

static void assert_compiles_to_wgmma(const kg_template *t, const kg_settings *variant) {
    const kg_target *target = target_named("sm_90");
    kg_schedule schedule;
    kg_unit unit;
    kg_bytes binary;
    kg_resources resources;
    kg_settings_text text;
    int stage = product_stage(t, variant, &schedule);
    const kg_geometry *geometry = &schedule.geometries[stage];
    assert_ok(kg_unit_generate(&test_arena, t, schedule.stages[stage], geometry, target,
                               variant->slots, &unit));
    assert_ok(kg_nvrtc.compile(&test_arena, &unit, target, &binary));
    assert_ok(kg_resources_read(binary, unit.entry, target, geometry, &resources));
    if (resources.spill_bytes > 0 || resources.mix[KG_MIX_MATRIX] < 4)
        fail_msg("%s spills %d bytes, and has %d matrix instructions",
                 kg_settings_format(t, variant, (kg_slots){t->options.first, t->params.end},
                                    KG_STYLE_PLAIN, &text),
                 resources.spill_bytes, resources.mix[KG_MIX_MATRIX]);
}

static void variants_of_every_format_and_dtype_compile_with_no_spills(void **state) {
    (void)state;
    static const char *const dtypes[] = {"bf16", "f32", "f16 bias=1"};
    require_compiler(&kg_nvrtc);
    kg_template *t = template_in("gemm");
    const kg_target *target = target_named("sm_90");
    uint64_t seed = 1;
    for (int i = 0; i < KG_COUNT(formats) * KG_COUNT(dtypes); i++) {
        kg_settings problem, variant;
        kg_space space;
        const char *shape = text_of("m=%d n=4096 k=4096 format=%s dtype=%s", i % 2 ? 200 : 4096,
                                    formats[i / KG_COUNT(dtypes)], dtypes[i % KG_COUNT(dtypes)]);
        assert_ok(kg_problem_parse(t, target, shape, &problem));
        assert_ok(kg_space_build(&test_arena, t, target, &problem, 0, &space));
        const kg_point *point = &space.points[kg_random_below(&seed, space.count)];
        assert_ok(kg_point_variant(t, target, &problem, point, &variant));
        assert_compiles_to_wgmma(t, &variant);
    }
    kg_template_free(t);
}

static void the_default_keeps_most_of_the_chip_busy(void **state) {
    (void)state;
    kg_template *t = template_in("gemm");
    const kg_target *target = target_named("sm_90");
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        kg_settings problem, variant;
        kg_schedule schedule;
        int m = 65 + kg_random_below(&seed, 64 << kg_random_below(&seed, 9));
        int n = 4096 + 64 * kg_random_below(&seed, 400),
            k = 4096 + 64 * kg_random_below(&seed, 400);
        const char *shape =
            text_of("m=%d n=%d k=%d format=%s", m, n, k, formats[round % KG_COUNT(formats)]);
        assert_ok(kg_problem_parse(t, target, shape, &problem));
        assert_ok(kg_variant_parse(t, target, &problem, NULL, &variant));
        int stage = product_stage(t, &variant, &schedule);
        int blocks = (int)schedule.geometries[stage].grid[0];
        if (2 * blocks <= target->multiprocessors || blocks > target->multiprocessors)
            fail_msg("%s gets %d blocks", shape, blocks);
    }
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variants_of_every_format_and_dtype_compile_with_no_spills),
        cmocka_unit_test(the_default_keeps_most_of_the_chip_busy),
    };
    return run_test_group(tests);
}
