/* Each path of moe against doubles on the host: on the CPU targets, and on a GPU if there is one.
 */
#include <math.h>
#include <string.h>

#include "tests/support/gemm_case.h"
#include "tests/support/manifests.h"
#include "tests/support/moe_host.h"

typedef struct {
    const char *device, *arguments;
    int optional;
} problem;

#define GPT_OSS " normalize=1 alpha=1.702 beta=1 limit=1.5"
#define AFTER " limit=1 limit_after_activation=1"

/* Every weight type meets both clipping orders, and both widths of wave. */
static const problem problems[] = {
    {"cpu", "tokens=45 hidden=136 inter=72 experts=5 top_k=3" GPT_OSS,
     WITH_FC1_BIAS | WITH_FC2_BIAS},
    {"cpu64", "tokens=3 hidden=64 inter=136 experts=9 top_k=9 dtype=f16 layout=chunked" AFTER,
     WITH_FC1_BIAS | WITH_ROUTER_WEIGHTS},
    {"cpu", "tokens=4 hidden=40 inter=24 experts=3 dtype=f32 activation=gelu", WITH_FC1_BIAS},
    {"cpu", "tokens=2 hidden=72 inter=40 experts=4 top_k=2 weight_type=int8" AFTER,
     WITH_FC1_ZERO_POINT},
    {"cpu64",
     "tokens=9 hidden=128 inter=64 experts=4 top_k=2 dtype=f16 weight_type=int8 "
     "block_size=64" GPT_OSS,
     WITH_FC2_ZERO_POINT},
    {"cpu", "tokens=1 hidden=288 inter=96 experts=6 top_k=4 weight_type=int4 block_size=32" GPT_OSS,
     WITH_FC1_ZERO_POINT | WITH_FC1_BIAS},
    {"cpu64", "tokens=4 hidden=80 inter=48 experts=3 weight_type=int4 block_size=16" AFTER,
     WITH_FC1_ZERO_POINT | WITH_FC2_ZERO_POINT},
    {"cpu", "tokens=3 hidden=56 inter=64 experts=2 dtype=f16 weight_type=int2 layout=chunked" AFTER,
     WITH_FC1_ZERO_POINT | WITH_FC2_ZERO_POINT},
    {"cpu64", "tokens=2 hidden=160 inter=32 experts=3 weight_type=int2 block_size=32" GPT_OSS,
     WITH_FC1_ZERO_POINT},
    {"cpu",
     "tokens=4 hidden=272 inter=144 experts=3 top_k=2 weight_type=fp8 block_size=128 "
     "layout=chunked" AFTER,
     WITH_FC2_BIAS},
    {"cpu64",
     "tokens=2 hidden=40 inter=24 experts=3 dtype=f16 weight_type=fp8 block_size=16" GPT_OSS, 0}};

/* The same for the hopper path, which takes quantised rows only in whole slabs. */
enum { WITH_ZERO_POINTS = WITH_FC1_ZERO_POINT | WITH_FC2_ZERO_POINT };
static const problem slab_problems[] = {
    {NULL, "hidden=192 inter=64 weight_type=int8" AFTER, WITH_ZERO_POINTS},
    {NULL, "hidden=320 inter=192 weight_type=int4 block_size=32" GPT_OSS,
     WITH_FC1_ZERO_POINT | WITH_FC1_BIAS},
    {NULL, "hidden=64 inter=192 dtype=f16 weight_type=int4 block_size=16 layout=chunked" AFTER,
     WITH_ZERO_POINTS},
    {NULL, "hidden=192 inter=64 dtype=f16 weight_type=int2 layout=chunked" AFTER, WITH_ZERO_POINTS},
    {NULL, "hidden=192 inter=320 weight_type=int2 block_size=64" GPT_OSS, WITH_FC2_ZERO_POINT},
    {NULL, "hidden=320 inter=192 weight_type=fp8 block_size=128 layout=chunked" AFTER,
     WITH_FC1_BIAS},
    {NULL, "hidden=64 inter=128 dtype=f16 weight_type=fp8 block_size=16" GPT_OSS, 0}};

/* Calls `judge` after each path that takes the problem. */
static void run_each_path(moe_case *c, void judge(const moe_case *, const char *label)) {
    const kg_template *t = c->session.t;
    const kg_variable *path = &t->variables[t->params.first];
    int taken = 0;
    for (int i = 0; i < path->value_count; i++) {
        const char *params = text_of("path=%s", t->words[path->values[i]]);
        if (!moe_run(c, params))
            continue;
        judge(c, text_of("%s %s on %s", settings_text(t, &c->problem, kg_argument_slots(t)), params,
                         c->session.device->target.arch));
        taken++;
    }
    assert_true(taken > 0);
}

static void assert_each_path_is_right(const problem *p, const char *device) {
    moe_case c;
    moe_open(&c, device, p->arguments, p->optional);
    moe_fill_chosen_experts(&c);
    run_each_path(&c, assert_moe_matches_host);
    moe_close(&c);
}

static void every_weight_type_is_right_on_each_path(void **state) {
    (void)state;
    for (const problem *p = problems; p < problems + KG_COUNT(problems); p++)
        assert_each_path_is_right(p, p->device);
}

static void every_weight_type_is_right_on_a_gpu(void **state) {
    (void)state;
    const char *gpu = require_gpu();
    for (const problem *p = problems; p < problems + KG_COUNT(problems); p++)
        assert_each_path_is_right(p, gpu);
    for (int i = 0; i < KG_COUNT(slab_problems); i++) {
        problem p = slab_problems[i];
        p.arguments = text_of("tokens=37 experts=3 top_k=2 %s", p.arguments);
        assert_each_path_is_right(&p, gpu);
    }
}

/* The other paths share the activations' code. */
static void the_other_activations_are_right(void **state) {
    (void)state;
    static const char *const names[] = {"relu", "silu", "identity"};
    for (int i = 0; i < KG_COUNT(names); i++) {
        moe_case c;
        moe_open(&c, "cpu",
                 text_of("tokens=4 hidden=40 inter=24 experts=3 dtype=f32 activation=%s", names[i]),
                 0);
        moe_fill_chosen_experts(&c);
        assert_true(moe_run(&c, "path=tiled"));
        assert_moe_matches_host(&c, names[i]);
        moe_close(&c);
    }
}

/* fc1's weights take 10 GB and fc2's 5, of which only the last experts' are ever touched. */
static void experts_past_4_gib_are_found(void **state) {
    (void)state;
    moe_case c;
    moe_open(&c, "cpu", "tokens=2 hidden=392 inter=104 experts=65536 top_k=3" GPT_OSS,
             WITH_FC1_BIAS | WITH_FC2_BIAS);
    float_tensor logits = moe_floats(&c, MOE_LOGITS);
    for (int64_t i = 0; i < 6; i++)
        tensor_set(logits, (i % 2 + 1) * c.experts - 1 - i * i * 1000, 2);
    moe_fill_chosen_experts(&c);
    run_each_path(&c, assert_moe_matches_host);
    moe_close(&c);
}

static void assert_first_two_tokens_alone_are_nan(const moe_case *c, const char *label) {
    float_tensor y = moe_floats(c, MOE_Y);
    for (int64_t at = 0; at < y.count; at++)
        if (!isnan(tensor_value(y, at)) != (at >= 2 * c->hidden))
            fail_msg("%s: y[%d] is %g", label, (int)at, tensor_value(y, at));
}

static void a_nan_reaches_its_own_token_and_no_other(void **state) {
    (void)state;
    moe_case c;
    moe_open(&c, "cpu", problems[0].arguments, problems[0].optional);
    moe_fill_chosen_experts(&c);
    tensor_set(moe_floats(&c, MOE_X), 7, NAN);
    tensor_set(moe_floats(&c, MOE_LOGITS), c.experts + 3, -NAN);
    run_each_path(&c, assert_first_two_tokens_alone_are_nan);
    moe_close(&c);
}

static void assert_y_is_zero(const moe_case *c, const char *label) {
    float_tensor y = moe_floats(c, MOE_Y);
    for (int64_t at = 0; at < y.count; at++)
        if (tensor_value(y, at) != 0)
            fail_msg("%s: y[%d] is %g", label, (int)at, tensor_value(y, at));
}

/* The hopper path rounds the gate before its activation. */
static void a_gate_below_the_range_of_f16_gives_zero_on_a_gpu(void **state) {
    (void)state;
    moe_case c;
    moe_open(&c, require_gpu(), "tokens=3 hidden=64 inter=64 experts=1 dtype=f16" AFTER, 0);
    moe_fill_chosen_experts(&c);
    float_tensor x = moe_floats(&c, MOE_X), weights = moe_floats(&c, MOE_FC1);
    for (int64_t at = 0; at < x.count; at++)
        tensor_set(x, at, 100);
    for (int64_t at = 0; at < weights.count; at++)
        tensor_set(weights, at, -100);
    run_each_path(&c, assert_y_is_zero);
    moe_close(&c);
}

static void clipping_comes_before_the_activation_unless_asked(void **state) {
    (void)state;
    static const char *const orders[] = {"", "limit_after_activation=0",
                                         "limit_after_activation=1"};
    float_tensor results[KG_COUNT(orders)];
    for (int i = 0; i < KG_COUNT(orders); i++) {
        moe_case c;
        moe_open(&c, "cpu", text_of("%s %s", problems[0].arguments, orders[i]), 0);
        moe_fill_chosen_experts(&c);
        assert_true(moe_run(&c, NULL));
        results[i] = tensor_copy(&test_arena, moe_floats(&c, MOE_Y));
        moe_close(&c);
    }
    size_t bytes = 2 * (size_t)results[0].count;
    assert_memory_equal(results[0].data, results[1].data, bytes);
    assert_memory_not_equal(results[0].data, results[2].data, bytes);
}

static void what_has_no_meaning_is_refused(void **state) {
    (void)state;
    static const char *const refused[][2] = {
        {"hidden=8 inter=32", "hidden=8 is not allowed"},
        {"hidden=36 inter=32", "multiples of 8"},
        {"hidden=32 inter=20", "multiples of 8"},
        {"hidden=32 inter=32 top_k=5", "top_k must be at most experts"},
        {"hidden=32 inter=32 block_size=16", "block_size must be 0"},
        {"hidden=32 inter=32 weight_type=int8 block_size=8", "block_size=8 is not allowed"},
        {"hidden=32 inter=32 weight_type=fp8", "need a block_size"},
        {"hidden=48 inter=32 weight_type=int4 block_size=32", "must divide both"},
        {"hidden=32 inter=48 weight_type=int2 block_size=32", "must divide both"},
        {"hidden=32 inter=32 weight_type=int8 dtype=f32", "need dtype f16 or bf16"},
        {"hidden=32 inter=32 limit=-1", "limit must be 0 to inf"},
        {"hidden=32 inter=32 activation=relu alpha=2", "must be 1 unless activation == swiglu"},
        {"hidden=32 inter=32 activation=gelu beta=1", "must be 0 unless"},
        {"hidden=32 inter=32 activation=silu limit=7", "must be inf unless"},
        {"hidden=32 inter=32 activation=silu layout=chunked", "apply only when"},
        {"hidden=32 inter=32 activation=identity limit_after_activation=1", "apply only when"}};
    kg_template *t = template_in("moe");
    kg_settings s;
    for (int i = 0; i < KG_COUNT(refused); i++)
        assert_fails(kg_problem_parse(t, target_named("cpu"),
                                      text_of("tokens=2 experts=4 %s", refused[i][0]), &s),
                     KGEN_ERROR_INVALID, refused[i][1]);
    kg_template_free(t);
}

static void a_launch_refuses_a_missing_scale_and_tensors_that_do_not_belong(void **state) {
    (void)state;
    static const struct {
        int problem, tensor;
        const char *message;
    } cases[] = {{0, MOE_FC1 + MOE_SCALE, "'fc1_scale' is taken only when weight_type != float"},
                 {0, MOE_FC2 + MOE_ZERO_POINT, "'fc2_zero_point' is taken only when"},
                 {9, MOE_FC1 + MOE_ZERO_POINT, "'fc1_zero_point' is taken only when"},
                 {9, MOE_FC2 + MOE_SCALE, "'fc2_scale' is missing"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        moe_case c;
        kgen_plan *plan;
        void *pointers[KG_MAX_TENSORS] = {NULL};
        moe_open(&c, "cpu", problems[cases[i].problem].arguments, 0);
        kg_choice choice = {KG_CHOSEN_FORCED, .variant = c.problem};
        assert_ok(kg_variant_complete(c.session.t, &c.session.device->target, &choice.variant));
        assert_ok(kg_plan_build(&c.session.variants, c.session.t, &choice, &plan));
        memcpy(pointers, c.tensors, sizeof c.tensors);
        pointers[cases[i].tensor] = c.tensors[cases[i].tensor] ? NULL : c.tensors[MOE_X];
        assert_fails(kg_launch_with(plan, pointers, c.problem.scalars, NULL, NULL),
                     KGEN_ERROR_INVALID, cases[i].message);
        kgen_plan_close(plan);
        moe_close(&c);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_weight_type_is_right_on_each_path),
        cmocka_unit_test(every_weight_type_is_right_on_a_gpu),
        cmocka_unit_test(the_other_activations_are_right),
        cmocka_unit_test(experts_past_4_gib_are_found),
        cmocka_unit_test(a_nan_reaches_its_own_token_and_no_other),
        cmocka_unit_test(a_gate_below_the_range_of_f16_gives_zero_on_a_gpu),
        cmocka_unit_test(clipping_comes_before_the_activation_unless_asked),
        cmocka_unit_test(what_has_no_meaning_is_refused),
        cmocka_unit_test(a_launch_refuses_a_missing_scale_and_tensors_that_do_not_belong),
    };
    return run_test_group(tests);
}
