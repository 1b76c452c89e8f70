/* Scalars' bounds, paired tensors and constraints, wherever a caller can break them. */
#include <float.h>
#include <math.h>

#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tuner/safetensors.h"

static const char sections[] = "options: {both: {values: [0, 1], default: 1}}\n"
                               "scalars:\n"
                               "  limit: {default: inf, min: 0, max: .inf}\n"
                               "  share: {default: 0.5, above: 0, below: 1}\n"
                               "  tenth: {default: 0, max: 0.1}\n"
                               "  wide: {default: 1, min: 0}\n"
                               "tensors:\n"
                               "  first: {dtype: f32, shape: n, optional: true}\n"
                               "  second: {dtype: f32, shape: n, when: both, with: first}\n"
                               "  copy: {dtype: f32, shape: n, role: out, with: second}\n"
                               "  y: {dtype: f32, shape: n, role: out}\n"
                               "stages: [{entry: run, grid: 1, block: 1, args: [first, second, "
                               "copy, y, limit, {f64: wide}, n]}]\n"
                               "data: {all: {}, few: {omit: [second]}}\n"
                               "reference:\n"
                               "  stages: [{entry: run, grid: 1, block: 1, args: [first, second, "
                               "copy, y, limit, {f64: wide}, n]}]\n"
                               "  compare: {copy: bits, y: bits}\n"
                               "shapes: {check: [n=2, n=1 both=0]}\n";

static const char source[] =
    "KGEN_KERNEL run(const float *first, const float *second, float *copy, float *y, float limit,\n"
    "                double wide, int n) {\n"
    "    for (int i = 0; i < n; i++) {\n"
    "        if (first) copy[i] = first[i];\n"
    "        y[i] = limit;\n"
    "    }\n"
    "}\n";

static const char *folder(void) {
    return template_folder(manifest_with(sections), source);
}

static void scalars_are_judged_as_the_kernel_gets_them(void **state) {
    (void)state;
    static const char *const allowed[] = {
        "limit=inf",   "limit=+Infinity",  "limit=1e39",          "limit=0",
        "share=1e-45", "share=0.99999994", "tenth=0.10000000149", "tenth=-3.4028235e38"};
    static const char *const refused[][2] = {
        {"limit=-inf", "limit=-inf is not allowed; limit must be 0 to inf"},
        {"limit=NaN", "limit=NaN is not a number"},
        {"share=0", "share must be above 0 and below 1"},
        {"share=1", "share=1 is not allowed;"},
        {"share=1e-50", "since it rounds to 0 as an f32"},
        {"share=0.99999999", "share=0.99999999 is not allowed, since it rounds to 1"},
        {"tenth=-1e39", "rounds to -inf"},
        {"tenth=0.1000001", "tenth must be finite and at most 0.1"},
        {"wide=inf", "wide must be finite and at least 0"},
        {"wide=-1e-50", "wide=-1e-50 is not allowed"}};
    kg_template *t = template_in(folder());
    kg_settings s = {0};
    for (int i = 0; i < KG_COUNT(allowed); i++)
        assert_ok(kg_settings_parse(t, allowed[i], kg_argument_slots(t), &s));
    for (int i = 0; i < KG_COUNT(refused); i++)
        assert_fails(kg_settings_parse(t, refused[i][0], kg_argument_slots(t), &s),
                     KGEN_ERROR_INVALID, refused[i][1]);
    kg_template_free(t);
}

static void a_launch_refuses_bad_scalars_and_half_a_pair(void **state) {
    (void)state;
    kgen_store *store;
    kgen_kernel *kernel;
    kgen_plan *plan;
    float a = 1, b = 2, copy = 0, y = 0;
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_kernel_open(store, folder(), NULL, "cpu", &kernel));
    assert_ok(kgen_plan_open(kernel, (int64_t[]){1}, 1, &plan));
    kgen_call call = {(void *[]){&a, NULL, &copy, &y}, .tensor_count = 4};
    assert_fails(kgen_launch(plan, &call), KGEN_ERROR_INVALID,
                 "'first' is passed without 'second'");
    call.tensors = (void *[]){NULL, &b, NULL, &y};
    assert_fails(kgen_launch(plan, &call), KGEN_ERROR_INVALID,
                 "'second' is passed without 'first'");
    call.tensors = (void *[]){&a, &b, &copy, &y};
    assert_ok(kgen_launch(plan, &call));
    assert_true(copy == 1 && y == INFINITY);

    call =
        (kgen_call){(void *[]){NULL, NULL, NULL, &y}, 4, (double[]){NAN, 0.5}, .scalar_count = 2};
    assert_fails(kgen_launch(plan, &call), KGEN_ERROR_INVALID, "limit=nan is not allowed");
    call.scalars = (double[]){3, DBL_MIN};
    assert_fails(kgen_launch(plan, &call), KGEN_ERROR_INVALID, "rounds to 0");
    call.scalar_count = 1;
    assert_ok(kgen_launch(plan, &call));
    assert_true(y == 3);
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    kgen_store_close(store);
}

/* The first `count` of the two inputs. */
static const char *input_with(int count) {
    kg_layout one = {true, false, &kg_dtypes[0], {1}, 1, 1, .bytes = sizeof(float)};
    kg_named_tensor tensors[] = {{"first", one, &(float){1}}, {"second", one, &(float){2}}};
    assert_ok(kg_safetensors_write(scratch_path("in"), tensors, count));
    return scratch_path("in");
}

static void files_hold_both_of_a_pair_or_neither(void **state) {
    (void)state;
    const char *t = folder(), *out = scratch_path("out");
    const char *run = text_of("kgen run %s n=1 --arch cpu --output %s --input", t, out);
    static const char cause[] = "in: the tensor 'first' is passed without 'second'";
    assert_contains(exits_with(2, shell("%s %s", run, input_with(1))).err, cause);
    assert_contains(
        exits_with(2, shell("kgen check %s --arch cpu --input %s", t, input_with(1))).err, cause);
    exits_with(0, shell("%s %s both=0 && grep -qa copy %s", run, input_with(1), out));
    exits_with(0, shell("%s %s && grep -qa copy %s", run, input_with(2), out));
    exits_with(0, shell("%s %s && ! grep -qa copy %s", run, input_with(0), out));
    exits_with(0, shell("kgen check %s --arch cpu", t));
}

static void a_workload_takes_infinity_where_it_is_allowed(void **state) {
    (void)state;
    const char *tune = text_of("kgen tune %s --arch cpu --trials 1 --workload", folder());
    exits_with(0, shell("%s %s", tune, scratch_file("w.csv", "n,limit\n1,Inf\n")));
    assert_contains(
        exits_with(2, shell("%s %s", tune, scratch_file("w.csv", "n,wide\n1,inf\n"))).err,
        "column 2: wide=inf is not allowed");
}

static void default_shapes_that_do_not_suit_the_given_values_are_skipped(void **state) {
    (void)state;
    const char *t = template_folder(
        manifest_with(text_of("%sconstraints: [both || n == 1, n < 3]\n", sections)), source);
    ran checked = exits_with(0, shell("kgen check %s both=0 --arch cpu --json", t));
    assert_string_equal(printed(checked, "args.n"), "1");
    assert_contains(checked.err, "1 skipped");
    exits_with(0, shell("sed -i 's/n=1 both=0/n=2/' %s/kernel.yaml", t));
    assert_contains(exits_with(2, shell("kgen check %s both=0 --arch cpu", t)).err,
                    "requires both");
    exits_with(0, shell("sed -i 's/n=2,/n=3,/' %s/kernel.yaml", t));
    assert_contains(exits_with(2, shell("kgen check %s --arch cpu", t)).err, "requires n < 3");
}

static void a_default_can_follow_the_problem(void **state) {
    (void)state;
    const char *t = template_folder(
        manifest_with("scalars: {gain: {default: {base: n - 1, power: -0.5}, above: 0}}\n"
                      "tensors: {y: {dtype: f32, shape: 1, role: out}}\n"
                      "stages: [{entry: run, grid: 1, block: 1, args: [y, gain]}]\n"
                      "reference:\n"
                      "  stages: [{entry: slowly, grid: 1, block: 1, args: [y, n]}]\n"
                      "  compare: {y: {relative: 1e-6}}\n"),
        "KGEN_KERNEL run(float *y, float gain) { *y = gain; }\n"
        "KGEN_KERNEL slowly(float *y, int n) { *y = 1 / sqrtf(n - 1); }\n");
    kgen_store *store;
    kgen_kernel *kernel;
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_kernel_open(store, t, NULL, "cpu", &kernel));
    for (int64_t root = 0; root < 4; root++) {
        kgen_plan *plan;
        float y = 0;
        kgen_call call = {(void *[]){&y}, 1, (double[]){7}, .scalar_count = 1};
        assert_ok(kgen_plan_open(kernel, (int64_t[]){root * root + 1}, 1, &plan));
        assert_ok(kgen_launch(plan, &call));
        assert_true(y == 7);
        call.scalar_count = 0;
        if (root == 0) {
            assert_fails(kgen_launch(plan, &call), KGEN_ERROR_INVALID, "gain=inf is not allowed");
        } else {
            assert_ok(kgen_launch(plan, &call));
            assert_true(y == 1 / (float)root);
        }
        kgen_plan_close(plan);
    }
    kgen_kernel_close(kernel);
    kgen_store_close(store);

    exits_with(0, shell("kgen tune %s n=5,10 --arch cpu", t));
    exits_with(0, shell("kgen run %s n=5 --arch cpu --input %s --output %s", t, input_with(0),
                        scratch_path("out")));
    assert_contains(exits_with(2, shell("kgen check %s n=5 gain=0 --arch cpu", t)).err,
                    "gain=0 is not allowed");
    assert_contains(exits_with(0, shell("kgen list %s", t)).out, "pow(n - 1, -0.5)");
    ran json = exits_with(0, shell("kgen list %s --json", t));
    assert_string_equal(printed(json, "scalar_values.gain.default.base"), "n - 1");
}

static void a_tensor_can_be_in_place_for_some_problems(void **state) {
    (void)state;
    const char *t = template_folder(
        manifest_with("options: {adds: [0, 1]}\n"
                      "tensors: {y: {dtype: f32, shape: 1, role: inout, read_when: adds}}\n"
                      "stages: [{entry: run, grid: 1, block: 1, args: [y, n > 1]}]\n"
                      "data: {zeros: {fill: {y: zero}}}\n"
                      "reference:\n"
                      "  stages: [{entry: run, grid: 1, block: 1, args: [y, adds]}]\n"
                      "  compare: {y: bits}\n"),
        "KGEN_KERNEL run(float *y, int reads) { *y = reads ? *y + 1 : 1; }\n");
    const char *run = text_of("kgen run %s n=1 --arch cpu --input %s --output %s", t, input_with(0),
                              scratch_path("out"));
    exits_with(0, shell("%s adds=0", run));
    assert_contains(exits_with(2, shell("%s adds=1", run)).err, "has no tensor 'y'");
    exits_with(0, shell("kgen check %s n=2 adds=1 --arch cpu", t));
    exits_with(0, shell("kgen check %s n=1 adds=0 --arch cpu", t));
    exits_with(1, shell("kgen check %s n=2 adds=0 --arch cpu", t));
    assert_contains(exits_with(0, shell("kgen list %s", t)).out, "inout, but out unless adds");
}

static void a_scalar_is_fixed_while_it_does_not_apply(void **state) {
    (void)state;
    const char *t = template_folder(
        manifest_with("scalars: {gain: {default: 0.1, when: n > 1}}\n"
                      "tensors: {y: {dtype: f32, shape: 1, role: out}}\n"
                      "stages: [{entry: run, grid: 1, block: 1, args: [y, gain]}]\n"),
        "KGEN_KERNEL run(float *y, float gain) { *y = gain; }\n");
    const char *refusal = "gain=7 is not allowed; gain must be 0.1 unless n > 1";
    kgen_store *store;
    kgen_kernel *kernel;
    kgen_plan *plan;
    float y = 0;
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_kernel_open(store, t, NULL, "cpu", &kernel));
    for (int64_t n = 1; n <= 2; n++) {
        kgen_call call = {(void *[]){&y}, 1, (double[]){0.1F}, .scalar_count = 1};
        assert_ok(kgen_plan_open(kernel, &n, 1, &plan));
        assert_ok(kgen_launch(plan, &call));
        call.scalars = (double[]){7};
        assert_fails(kgen_launch(plan, &call), n > 1 ? KGEN_OK : KGEN_ERROR_INVALID,
                     n > 1 ? "" : refusal);
        assert_true(y == (n > 1 ? 7 : 0.1F));
        kgen_plan_close(plan);
    }
    kgen_kernel_close(kernel);
    kgen_store_close(store);
    assert_contains(exits_with(2, shell("kgen gen %s n=1 gain=7 --arch cpu", t)).err, refusal);
    assert_contains(exits_with(0, shell("kgen list %s", t)).out, "0.1, and fixed unless n > 1");
}

static void a_tensors_rank_can_follow_the_problem(void **state) {
    (void)state;
    kg_template *t =
        template_with("tensors: {y: {dtype: f32, shape: [3, 5], rank: n, role: out}}\n", "");
    kg_settings problem;
    kg_layout layout;
    for (int n = 1; n <= 2; n++) {
        assert_ok(kg_problem_parse(t, target_named("cpu"), text_of("n=%d", n), &problem));
        assert_ok(kg_tensor_layout(&t->tensors[0], problem.slots, &layout));
        assert_int_equal(layout.rank, n);
        assert_int_equal(layout.count, n == 1 ? 3 : 15);
    }
    assert_fails(kg_problem_parse(t, target_named("cpu"), "n=3", &problem), KGEN_ERROR_INVALID,
                 "its rank is 3, outside 1 to 2");
    kg_template_free(t);
}

static void list_shows_the_rules(void **state) {
    (void)state;
    const char *text = exits_with(0, shell("kgen list %s", folder())).out;
    assert_contains(text, "0 to inf");
    assert_contains(text, "above 0 and below 1");
    assert_contains(text, "only if both, optional, with first");
    ran json = exits_with(0, shell("kgen list %s --json", folder()));
    assert_string_equal(printed(json, "scalar_values.limit.default"), "inf");
    assert_string_equal(printed(json, "scalar_values.wide.below"), "inf");
    assert_string_equal(printed(json, "passed_with.copy"), "first");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_are_judged_as_the_kernel_gets_them),
        cmocka_unit_test(a_launch_refuses_bad_scalars_and_half_a_pair),
        cmocka_unit_test(files_hold_both_of_a_pair_or_neither),
        cmocka_unit_test(a_workload_takes_infinity_where_it_is_allowed),
        cmocka_unit_test(default_shapes_that_do_not_suit_the_given_values_are_skipped),
        cmocka_unit_test(a_default_can_follow_the_problem),
        cmocka_unit_test(a_tensor_can_be_in_place_for_some_problems),
        cmocka_unit_test(a_scalar_is_fixed_while_it_does_not_apply),
        cmocka_unit_test(a_tensors_rank_can_follow_the_problem),
        cmocka_unit_test(list_shows_the_rules),
    };
    return run_test_group(tests);
}
