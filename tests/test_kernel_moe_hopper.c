/* moe's path for Hopper, as far as it can be judged with no card: that its defaults are legal, and
 * what they compile to. */
#include <string.h>

#include "backend/compiler.h"
#include "base/random.h"
#include "tests/support/manifests.h"
#include "tests/support/stages.h"
#include "tuner/inspect/resources.h"

static void assert_is_wgmma_with_no_spills(void *products, const kg_unit *unit,
                                           const kg_geometry *geometry, const kg_target *target) {
    kg_bytes binary;
    kg_resources resources;
    if (!strstr(unit->entry, "moe_hopper_fc"))
        return;
    assert_ok(kg_nvrtc.compile(&test_arena, unit, target, &binary));
    assert_ok(kg_resources_read(binary, unit->entry, target, geometry, &resources));
    assert_int_equal(resources.spill_bytes, 0);
    assert_true(resources.mix[KG_MIX_MATRIX] >= 4);
    ++*(int *)products;
}

/* These come closest to the limits of their registers. */
static void the_defaults_compile_with_no_spills(void **state) {
    (void)state;
    static const char *const problems[] = {
        "tokens=1200 layout=chunked", "tokens=4096 weight_type=int8 block_size=32",
        "tokens=40 weight_type=fp8 block_size=128 dtype=f16 activation=gelu",
        "tokens=20 weight_type=fp8 block_size=128 dtype=f16 activation=gelu"};
    require_compiler(&kg_nvrtc);
    kg_template *t = template_in("moe");
    int products = 0;
    for (int i = 0; i < KG_COUNT(problems); i++)
        visit_default_stages(t, target_named("sm_90"),
                             text_of("hidden=2880 inter=2880 experts=32 top_k=4 %s", problems[i]),
                             assert_is_wgmma_with_no_spills, &products);
    assert_int_equal(products, 2 * KG_COUNT(problems));
    kg_template_free(t);
}

static void each_paths_defaults_are_legal_for_every_weight_type(void **state) {
    (void)state;
    static const char *const others[] = {"sm_80", "sm_86", "sm_90", "gfx942", "gfx950"};
    static const char *const paths[] = {NULL, "path=tiled", "path=gemv", "path=skinny"};
    static const char *const types[] = {"float", "int8", "int4", "int2", "fp8"};
    static const char *const kinds[] = {"layout=interleaved", "layout=chunked", "activation=relu"};
    kg_template *t = template_in("moe");
    const kg_target *target = target_named("sm_90");
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        kg_settings problem, variant;
        int type = round % KG_COUNT(types), block = type ? 16 << kg_random_below(&seed, 5) : 0;
        int unit = type == 0 ? 8 : block < 64 ? 64 : block;
        int tokens = 1 + kg_random_below(&seed, 1 << kg_random_below(&seed, 15));
        int hidden = unit * (2 + kg_random_below(&seed, 60));
        int inter = unit * (2 + kg_random_below(&seed, 60));
        int experts = 4 + kg_random_below(&seed, 1 << kg_random_below(&seed, 10));
        const char *shape =
            text_of("tokens=%d hidden=%d inter=%d experts=%d top_k=4 weight_type=%s "
                    "block_size=%d %s",
                    tokens, hidden, inter, experts, types[type], block, kinds[round % 3]);
        assert_ok(kg_problem_parse(t, target, shape, &problem));
        assert_ok(kg_variant_parse(t, target, &problem, "path=hopper", &variant));

        const kg_target *other = target_named(others[kg_random_below(&seed, KG_COUNT(others))]);
        assert_ok(kg_problem_parse(t, other, shape, &problem));
        for (int i = 0; i < (tokens > 512 ? 2 : KG_COUNT(paths)); i++)
            assert_ok(kg_variant_parse(t, other, &problem, paths[i], &variant));
    }
    kg_template_free(t);
}

static void what_it_cannot_copy_is_left_to_the_other_paths(void **state) {
    (void)state;
    static const char *const problems[] = {"hidden=128 inter=128 dtype=f32",
                                           "hidden=96 inter=128 weight_type=int4 block_size=32",
                                           "hidden=128 inter=72 weight_type=fp8 block_size=128"};
    kg_template *t = template_in("moe");
    const kg_target *target = target_named("sm_90");
    for (int i = 0; i < KG_COUNT(problems); i++) {
        kg_settings problem, variant;
        const char *shape = text_of("tokens=512 experts=4 %s", problems[i]);
        assert_ok(kg_problem_parse(t, target, shape, &problem));
        assert_ok(kg_variant_parse(t, target, &problem, NULL, &variant));
        assert_fails(kg_variant_parse(t, target, &problem, "path=hopper", &variant),
                     KGEN_ERROR_INVALID, "the hopper path needs");
    }
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_compile_with_no_spills),
        cmocka_unit_test(each_paths_defaults_are_legal_for_every_weight_type),
        cmocka_unit_test(what_it_cannot_copy_is_left_to_the_other_paths),
    };
    return run_test_group(tests);
}
