/* qk_clip on the CPU targets, through the public API, against doubles on the host. */
#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/float_tensor.h"
#include "tests/support/manifests.h"

enum { HEADS, KV_HEADS, HEAD_DIM, ROPE_DIM, V_DIM, COLS, KV_COLS, DIMS };
enum { MAX_LOGIT, WEIGHT, MASTER, KV_WEIGHT, KV_MASTER, TENSORS };

typedef struct {
    int64_t dims[DIMS];
    float threshold, alpha;
    void *tensors[TENSORS];
} problem;

/* Rows that take one power of eta. */
typedef struct {
    int64_t rows;
    double power;
} band;

static kgen_status launch(const char *device, const char *dtype, const problem *p) {
    kgen_store *store;
    kgen_kernel *kernel;
    kgen_plan *plan;
    const char *options = text_of("dtype=%s kind=%s", dtype, p->dims[KV_COLS] ? "mla" : "gqa");
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_store_add(store, NULL, KGEN_DATABASE_LOCAL));
    assert_ok(kgen_kernel_open(store, "qk_clip", options, device, &kernel));
    assert_ok(kgen_plan_open(kernel, p->dims, DIMS, &plan));
    kgen_status status =
        kgen_launch(plan, &(kgen_call){p->tensors, TENSORS, (double[]){p->threshold, p->alpha},
                                       .scalar_count = 2});
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    kgen_store_close(store);
    return status;
}

static double eta_of(const problem *p, int64_t group) {
    const float *logits = p->tensors[MAX_LOGIT];
    int64_t heads = p->dims[HEADS] / p->dims[KV_HEADS];
    double eta = 1;
    for (const float *logit = logits + group * heads; heads-- > 0; logit++)
        if (isfinite(*logit) && *logit > p->threshold)
            eta = fmin(eta, (double)p->threshold / *logit);
    return eta;
}

/* Gives the columns. */
static int64_t describe_group(const problem *p, int tensor, band bands[3]) {
    const int64_t *d = p->dims;
    band query = {d[HEADS] / d[KV_HEADS] * d[HEAD_DIM], p->alpha},
         key = {d[HEAD_DIM], 1.0 - p->alpha};
    bands[0] = tensor >= KV_WEIGHT ? key : query;
    bands[1] = tensor >= KV_WEIGHT ? (band){d[V_DIM], 0}
               : d[KV_COLS]        ? (band){d[ROPE_DIM], 1}
                                   : key;
    bands[2] = (band){d[KV_COLS] ? 0 : d[HEAD_DIM], 0};
    return d[tensor >= KV_WEIGHT ? KV_COLS : COLS];
}

static void assert_scaled(const problem *p, int tensor, float_tensor before, float_tensor after) {
    band bands[3];
    int64_t cols = describe_group(p, tensor, bands), at = 0;
    for (int64_t i = 0; i < 3 * p->dims[KV_HEADS]; i++) {
        double eta = eta_of(p, i / 3), factor = pow(eta, bands[i % 3].power);
        bool is_scaled = eta < 1 && bands[i % 3].power > 0;
        for (int64_t end = at + bands[i % 3].rows * cols; at < end; at++) {
            double old = tensor_value(before, at);
            double error = fabs(old) * (2 * FLT_EPSILON * factor + FLT_TRUE_MIN);
            if (is_scaled ? !tensor_holds(after, at, old * factor, error)
                          : tensor_bits(after, at) != tensor_bits(before, at))
                fail_msg("tensor %d, element %ld: %a times %a^%a gave %a", tensor, at, old, eta,
                         bands[i % 3].power, tensor_value(after, at));
        }
    }
    assert_guards_are_whole(after);
}

static float draw_logit(float threshold, int chance_in_8, uint64_t *seed) {
    const float harmless[] = {threshold, threshold / 2, 0, -0.0F, -3e38F, INFINITY, -INFINITY, NAN};
    double spread = kg_random_below(seed, 1 << 24) * 0x1p-24;
    const double over[] = {nextafterf(threshold, INFINITY), threshold * (1 + 9 * spread),
                           threshold * pow((double)FLT_MAX / threshold, spread), FLT_MAX};
    return kg_random_below(seed, 8) < chance_in_8 ? (float)over[kg_random_below(seed, 4)]
                                                  : harmless[kg_random_below(seed, 8)];
}

/* The weights are any bits, so multiplying an untouched row by 1 would show in its NaNs. */
static void assert_right(const char *device, const float_format *format, problem p, int round,
                         uint64_t *seed) {
    kg_arena arena = {0};
    float_tensor before[TENSORS], after[TENSORS];
    float_tensor logits =
        tensor_of_random_bits(&arena, &format_f32, p.dims[HEADS], round % 2, seed);
    for (int64_t head = 0; head < logits.count; head++)
        tensor_set(logits, head, draw_logit(p.threshold, (round + 8) % 9, seed));
    p.tensors[MAX_LOGIT] = logits.data;
    for (int i = WEIGHT; i < (p.dims[KV_COLS] ? TENSORS : KV_WEIGHT); i++) {
        bool is_master = i == MASTER || i == KV_MASTER;
        band bands[3];
        int64_t count = describe_group(&p, i, bands) * p.dims[KV_HEADS];
        count *= bands[0].rows + bands[1].rows + bands[2].rows;
        after[i] = tensor_of_random_bits(&arena, is_master ? &format_f32 : format, count,
                                         round % 2 * kg_random_below(seed, 8), seed);
        before[i] = tensor_copy(&arena, after[i]);
        p.tensors[i] = is_master && round % 5 == 4 ? NULL : after[i].data;
    }
    assert_ok(launch(device, format->name, &p));
    for (int i = WEIGHT; i < TENSORS; i++)
        if (p.tensors[i])
            assert_scaled(&p, i, before[i], after[i]);
    kg_arena_free(&arena);
}

static int64_t draw_size(int most_bits, uint64_t *seed) {
    return 1 + kg_random_below(seed, 1 << kg_random_below(seed, most_bits + 1));
}

static problem draw_problem(bool is_mla, int round, uint64_t *seed) {
    bool has_many_groups = round % 3 == 0;
    int64_t groups = draw_size(2, seed) + (has_many_groups ? kg_random_below(seed, 140) : 0);
    int col_bits = has_many_groups ? 4 : 11;
    problem p = {{groups, groups}, .threshold = 100, .alpha = round % 4 ? 0.5F : 0.3F};
    for (int dim = HEAD_DIM; dim < DIMS; dim++)
        if (is_mla || dim == HEAD_DIM || dim == COLS)
            p.dims[dim] = draw_size(dim >= COLS ? col_bits : 4, seed);
    p.dims[HEADS] *= is_mla ? 1 : draw_size(3, seed);
    return p;
}

static void any_shape_at_any_address_is_right(void **state) {
    (void)state;
    const float_format *formats[] = {&format_bf16, &format_f16, &format_f32};
    uint64_t seed = 1;
    for (int build = 0; build < 6; build++)
        for (int round = 0; round < 36; round++)
            assert_right(build % 2 ? "cpu64" : "cpu", formats[build % 3],
                         draw_problem(build >= 3, round, &seed), round, &seed);
}

static void blocks_take_several_tiles_of_a_group(void **state) {
    (void)state;
    problem p = {{130, 2, 17, 0, 0, 259, 0}, .threshold = 30, .alpha = 0.5F};
    assert_right("cpu", &format_bf16, p, 3, &(uint64_t){2});
}

static void factors_are_accurate_over_the_whole_range(void **state) {
    (void)state;
    static const float thresholds[] = {FLT_TRUE_MIN, 3e-40F, 1e-20F, 1, 100, 1e30F};
    static const float alphas[] = {FLT_TRUE_MIN, 1e-4F, 0.1F, 0.5F, 0.7F, 0.99999994F};
    uint64_t seed = 3;
    for (int i = 0; i < KG_COUNT(thresholds); i++)
        for (int j = 0; j < KG_COUNT(alphas); j++) {
            problem p = {{100, 100, 1, 1, 1, 3, 3}, thresholds[i], .alpha = alphas[j]};
            assert_right("cpu64", &format_f32, p, 0, &seed);
        }
}

/* Each row is a page, and only the second group's query and key can be read. */
static void untouched_rows_are_not_read(void **state) {
    (void)state;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), cols = page / sizeof(float);
    float *weight = mmap(NULL, 9 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(weight != MAP_FAILED);
    assert_int_equal(mprotect(weight + 3 * cols, 2 * page, PROT_READ | PROT_WRITE), 0);
    weight[3 * cols] = weight[5 * cols - 1] = 6;
    problem p = {{3, 3, 1, 0, 0, (int64_t)cols, 0}, 100, 0.5F, {(float[]){-5, 400, NAN}, weight}};
    assert_ok(launch("cpu", "f32", &p));
    assert_true(weight[3 * cols] == 3 && weight[5 * cols - 1] == 3);
    munmap(weight, 9 * page);
}

#define GQA "heads=4 head_dim=2 cols=2 "
#define MLA GQA "kind=mla "

static void arguments_outside_the_contract_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"heads=0", "heads=0"},
        {"head_dim=0", "head_dim=0"},
        {"cols=0", "cols=0"},
        {"kv_heads=0", "kv_heads=0"},
        {"kind=mha", "kind=mha"},
        {"dtype=f64", "dtype=f64"},
        {"threshold=0", "threshold must be finite and above 0"},
        {"threshold=1e-50", "rounds to 0"},
        {"threshold=inf", "threshold=inf"},
        {"alpha=0", "alpha must be above 0 and below 1"},
        {"alpha=1", "alpha=1"},
        {"alpha=nan", "alpha=nan"},
        {GQA "kv_heads=3", "kv_heads must divide heads"},
        {GQA "rope_dim=1", "must be 0"},
        {GQA "v_dim=1", "must be 0"},
        {GQA "kv_cols=1", "must be 0"},
        {MLA "rope_dim=1 v_dim=1 kv_cols=1 kv_heads=2", "kv_heads must equal heads"},
        {MLA "v_dim=1 kv_cols=1", "1 or more"},
        {MLA "rope_dim=1 kv_cols=1", "1 or more"},
        {MLA "rope_dim=1 v_dim=1", "1 or more"},
    };
    kg_template *t = template_in("qk_clip");
    kg_settings unused;
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(kg_problem_parse(t, target_named("cpu"), cases[i][0], &unused),
                     KGEN_ERROR_INVALID, cases[i][1]);
    kg_template_free(t);
}

static void missing_and_unexpected_tensors_are_refused(void **state) {
    (void)state;
    static const struct {
        int is_mla, flipped;
        const char *cause;
    } cases[] = {{0, KV_WEIGHT, "'kv_weight' is taken only when kind == mla"},
                 {0, KV_MASTER, "'kv_master' is taken only when kind == mla"},
                 {1, KV_WEIGHT, "'kv_weight' is missing"},
                 {1, MASTER, "'kv_master' is passed without 'master'"},
                 {1, KV_MASTER, "'master' is passed without 'kv_master'"}};
    float any[3] = {0};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        int mla = cases[i].is_mla;
        problem p = {{1, 1, 1, mla, mla, 1, mla}, .threshold = 100, .alpha = 0.5F};
        for (int tensor = 0; tensor < TENSORS; tensor++)
            if ((mla || tensor < KV_WEIGHT) != (tensor == cases[i].flipped))
                p.tensors[tensor] = any;
        assert_fails(launch(mla ? "cpu64" : "cpu", "f32", &p), KGEN_ERROR_INVALID, cases[i].cause);
    }
}

static void gfx950_loads_16_bytes_and_spills_nothing(void **state) {
    (void)state;
    static const char *const shapes[] = {"kv_heads=8",
                                         "kind=mla rope_dim=64 v_dim=128 kv_cols=512"};
    require_compiler(kg_compiler_for(target_named("gfx950")));
    for (int i = 0; i < KG_COUNT(shapes); i++) {
        ran shown = shell(
            "kgen explain qk_clip heads=32 head_dim=128 cols=4096 %s --arch gfx950 --disassembly",
            shapes[i]);
        assert_contains(exits_with(0, shown).out, "global_load_dwordx4");
        assert_null(strstr(shown.out, "scratch_"));
    }
}

/* That instruction adds +0 to the product, and rounds only once. */
static void amd_does_not_merge_a_product_with_its_rounding_to_f16(void **state) {
    (void)state;
    require_compiler(kg_compiler_for(target_named("gfx950")));
    ran shown = shell("kgen explain qk_clip heads=8 head_dim=128 cols=4096 dtype=f16 --arch gfx950 "
                      "--disassembly");
    assert_contains(exits_with(0, shown).out, "v_cvt_f16_f32");
    assert_null(strstr(shown.out, "v_fma_mixlo"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shape_at_any_address_is_right),
        cmocka_unit_test(blocks_take_several_tiles_of_a_group),
        cmocka_unit_test(factors_are_accurate_over_the_whole_range),
        cmocka_unit_test(untouched_rows_are_not_read),
        cmocka_unit_test(arguments_outside_the_contract_are_refused),
        cmocka_unit_test(missing_and_unexpected_tensors_are_refused),
        cmocka_unit_test(amd_does_not_merge_a_product_with_its_rounding_to_f16),
        cmocka_unit_test(gfx950_loads_16_bytes_and_spills_nothing),
    };
    return run_test_group(tests);
}
