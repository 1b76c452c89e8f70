/* moe's own verification: it passes what is right, and refuses what is nearly right. */
#include <string.h>

#include "tests/support/command.h"
#include "tests/support/manifests.h"

/* Ling's limit, at which the two clipping orders are under 2% apart. */
#define OPTIONS                                                                                    \
    " weight_type=int4 block_size=32 normalize=1 "                                                 \
    "limit=4 limit_after_activation=1 layout=chunked"
#define PROBLEM "tokens=6 hidden=512 inter=64 experts=4 top_k=2" OPTIONS

/* `edit` is a line of sed for one file of the template. */
static ran check_edited(const char *file, const char *edit, const char *problem) {
    const char *copy = scratch_path("edited");
    exits_with(0, shell("rm -rf %s && cp -r templates/moe %s && sed -i '%s' %s/%s && "
                        "! cmp -s templates/moe/%s %s/%s",
                        copy, copy, edit, copy, file, file, copy, file));
    return shell("kgen check %s %s --variant path=tiled --trials 1 --arch cpu 2>&1", copy, problem);
}

static void rows_are_found_without_windows(void **state) {
    (void)state;
    exits_with(0,
               check_edited("tiled.yaml", "s/tiled_in_windows: .*/tiled_in_windows: 0/", PROBLEM));
}

/* A fault may name the data set that must be first to show it. */
static void verification_refuses_results_that_are_nearly_right(void **state) {
    (void)state;
    static const char *const faults[][3] = {
        {"activation.cuh", "s/Swiglu<LIMIT_AFTER_ACTIVATION>/Swiglu<false>/", NULL},
        {"combine.cu", "s/fc2_bias.u64(experts.i.)/fc2_bias[u64(experts[0])/", "skewed"},
        {"router.cuh", "s/total == 0 ? 0 : share/share/", "crowded"},
        /* Ties favour the higher expert. */
        {"router.cuh", "s/(~rank &/(rank \\&/; s/(~expert &/(expert \\&/", "tied"},
        /* One of the sixteen blocks in one row of fc1 has another's scale, or zero point. */
        {"weights.cuh",
         "s/scale_address(row, block);/scale_address(row, block - (row == 3 \\&\\& block == 2));/",
         NULL},
        {"weights.cuh",
         "s/^        return bits;/bits.shift ^= row == 3 \\&\\& block == 2 ? 4 : 0; &/", NULL}};
    for (int i = 0; i < KG_COUNT(faults); i++)
        assert_contains(exits_with(1, check_edited(faults[i][0], faults[i][1], PROBLEM)).out,
                        faults[i][2] ? text_of("on the data '%s'", faults[i][2]) : "too far");
}

/* Among dense weights it is lost in the rounding. */
static void verification_sees_one_activation_in_thousands(void **state) {
    (void)state;
    ran checked = check_edited(
        "tiled/fc1.cu", "s/return sums.i. + biases.i./& + (line + i == 7 ? sums[i] \\/ -5 : 0)/",
        "tokens=1 hidden=1024 inter=1024 experts=1" OPTIONS);
    assert_contains(exits_with(1, checked).out, "on the data 'sparse'");
}

static void verification_reaches_a_large_limit(void **state) {
    (void)state;
    ran checked = check_edited("activation.cuh", "s/{alpha, beta, limit}/{alpha, beta, 2 * limit}/",
                               "tokens=6 hidden=64 inter=64 experts=2 dtype=f16 limit=64");
    assert_contains(exits_with(1, checked).out, "too far");
}

static void the_tiled_path_spills_nothing(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"gfx950", "weight_type=float", "v_mfma_f32_16x16x32_bf16"},
        {"gfx950", "weight_type=int4 block_size=32 dtype=f16", "v_pk_mul_f16"},
        {"gfx942", "weight_type=fp8 block_size=128", "v_mfma_f32_16x16x16_bf16"}};
    require_compiler(kg_compiler_for(target_named("gfx950")));
    for (int i = 0; i < KG_COUNT(cases); i++) {
        ran shown =
            shell("kgen explain moe tokens=4096 hidden=2880 inter=2880 experts=32 top_k=4 %s"
                  " --variant path=tiled --arch %s --disassembly",
                  cases[i][1], cases[i][0]);
        assert_contains(exits_with(0, shown).out, cases[i][2]);
        assert_null(strstr(shown.out, "scratch_"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_found_without_windows),
        cmocka_unit_test(verification_refuses_results_that_are_nearly_right),
        cmocka_unit_test(verification_sees_one_activation_in_thousands),
        cmocka_unit_test(verification_reaches_a_large_limit),
        cmocka_unit_test(the_tiled_path_spills_nothing),
    };
    return run_test_group(tests);
}
