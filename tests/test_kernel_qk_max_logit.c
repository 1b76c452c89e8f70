/* qk_max_logit on the CPU targets, through the public API, against doubles on the host. Elements
 * are small integers, so any order of summing gives the same bits. */
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/float_tensor.h"
#include "tests/support/manifests.h"

enum { BATCH, SEQ_Q, SEQ_KV, HEADS, KV_HEADS, HEAD_DIM, DIMS };
typedef enum { NONE, CAUSAL, BOTTOM_RIGHT } mask_kind;

typedef struct {
    const char *device;
    const float_format *format;
    mask_kind mask;
    bool is_sbhd, accumulates;
    int64_t dims[DIMS];
    double scale; /* 0 leaves it out */
    float_tensor q, k, max_logit;
} problem;

static kgen_status launch(const problem *p) {
    static const char *const masks[] = {"none", "causal", "causal_bottom_right"};
    const char *options = text_of("dtype=%s mask=%s layout=%s accumulate=%d", p->format->name,
                                  masks[p->mask], p->is_sbhd ? "sbhd" : "bshd", p->accumulates);
    kgen_store *store;
    kgen_kernel *kernel;
    kgen_plan *plan;
    assert_ok(kgen_store_open(&store));
    assert_ok(kgen_store_add(store, NULL, KGEN_DATABASE_LOCAL));
    assert_ok(kgen_kernel_open(store, "qk_max_logit", options, p->device, &kernel));
    assert_ok(kgen_plan_open(kernel, p->dims, DIMS, &plan));
    void *tensors[] = {p->q.data, p->k.data, p->max_logit.data};
    kgen_status status =
        kgen_launch(plan, &(kgen_call){tensors, 3, &p->scale, .scalar_count = p->scale != 0});
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    kgen_store_close(store);
    return status;
}

static int64_t row_start(const problem *p, bool of_keys, int64_t b, int64_t at, int64_t head) {
    const int64_t *d = p->dims;
    int64_t token = p->is_sbhd ? at * d[BATCH] + b : b * d[of_keys ? SEQ_KV : SEQ_Q] + at;
    if (of_keys)
        return (token * d[KV_HEADS] + head / (d[HEADS] / d[KV_HEADS])) * d[HEAD_DIM];
    return (token * d[HEADS] + head) * d[HEAD_DIM];
}

static bool is_visible(const problem *p, int64_t i, int64_t j) {
    return p->mask == NONE || j <= i + (p->mask == CAUSAL ? 0 : p->dims[SEQ_KV] - p->dims[SEQ_Q]);
}

static double *values_of(kg_arena *arena, float_tensor tensor) {
    double *values = kg_arena_array(arena, (size_t)tensor.count, sizeof *values);
    assert_non_null(values);
    for (int64_t at = 0; at < tensor.count; at++)
        values[at] = tensor_value(tensor, at);
    return values;
}

static double larger(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : fmax(a, b);
}

static double largest_sum(const problem *p, const double *q, const double *k, int64_t head) {
    double largest = -INFINITY;
    for (int64_t token = 0; token < p->dims[BATCH] * p->dims[SEQ_Q]; token++) {
        int64_t b = token / p->dims[SEQ_Q], i = token % p->dims[SEQ_Q];
        const double *query = q + row_start(p, false, b, i, head);
        for (int64_t j = 0; j < p->dims[SEQ_KV] && is_visible(p, i, j); j++) {
            const double *key = k + row_start(p, true, b, j, head);
            double sum = 0;
            for (int64_t d = 0; d < p->dims[HEAD_DIM]; d++)
                sum += query[d] * key[d];
            largest = larger(largest, sum);
        }
    }
    return largest;
}

static void assert_right(kg_arena *arena, const problem *p) {
    const int64_t *d = p->dims;
    const double *q = values_of(arena, p->q), *k = values_of(arena, p->k);
    const double *old = values_of(arena, p->max_logit);
    float scale = (float)(p->scale != 0 ? p->scale : 1 / sqrt((double)d[HEAD_DIM]));
    assert_ok(launch(p));
    for (int64_t head = 0; head < d[HEADS]; head++) {
        double wanted = scale * largest_sum(p, q, k, head);
        wanted = p->accumulates ? larger(wanted, old[head]) : wanted;
        if (!tensor_holds(p->max_logit, head, wanted, 0))
            fail_msg("%ld x %ld x %ld, heads %ld / %ld x %ld, mask %d: head %ld is %g, not %g",
                     d[BATCH], d[SEQ_Q], d[SEQ_KV], d[HEADS], d[KV_HEADS], d[HEAD_DIM], p->mask,
                     head, tensor_value(p->max_logit, head), wanted);
    }
    assert_guards_are_whole(p->max_logit);
}

static float_tensor integers(kg_arena *arena, const problem *p, int64_t rows, int low, int high,
                             uint64_t *seed) {
    float_tensor t =
        tensor_of_random_bits(arena, p->format, rows * p->dims[BATCH] * p->dims[HEAD_DIM], 0, seed);
    for (int64_t at = 0; at < t.count; at++)
        tensor_set(t, at, low + kg_random_below(seed, high - low + 1));
    return t;
}

/* Every logit is negative, so that a filler would win. */
static void fill(kg_arena *arena, problem *p, uint64_t *seed) {
    p->q = integers(arena, p, p->dims[SEQ_Q] * p->dims[HEADS], -30, -1, seed);
    p->k = integers(arena, p, p->dims[SEQ_KV] * p->dims[KV_HEADS], 1, 30, seed);
    p->max_logit = tensor_of_random_bits(arena, &format_f32, p->dims[HEADS], 1, seed);
}

static void sprinkle(float_tensor tensor, int count, uint64_t *seed) {
    static const double odd[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0, 200, -200};
    for (int i = 0; i < count; i++)
        tensor_set(tensor, kg_random_below(seed, (int)tensor.count), odd[kg_random_below(seed, 8)]);
}

/* Each kind keeps to a few binaries. */
static void any_shape_is_right(void **state) {
    (void)state;
    const struct {
        problem kind;
        int least_queries, query_range, group;
    } kinds[] = {
        {{"cpu", &format_bf16, CAUSAL, .dims[HEAD_DIM] = 64}, 129, 150, 1},
        {{"cpu64", &format_f16, BOTTOM_RIGHT, true, true, .dims[HEAD_DIM] = 32}, 65, 150, 4},
        {{"cpu", &format_f16, NONE, true, true, .dims[HEAD_DIM] = 128}, 1, 2, 7},
        {{"cpu64", &format_bf16, CAUSAL, .dims[HEAD_DIM] = 576}, 1, 16, 1},
        {{"cpu", &format_bf16, BOTTOM_RIGHT, .dims[HEAD_DIM] = 192}, 33, 30, 3},
    };
    uint64_t seed = 1;
    for (int round = 0; round < 10 * KG_COUNT(kinds); round++) {
        kg_arena arena = {0};
        int kind = round % KG_COUNT(kinds);
        problem p = kinds[kind].kind;
        p.dims[BATCH] = 1 + kg_random_below(&seed, 3);
        p.dims[SEQ_Q] = kinds[kind].least_queries + kg_random_below(&seed, kinds[kind].query_range);
        p.dims[SEQ_KV] = 65 + kg_random_below(&seed, 250);
        p.dims[KV_HEADS] = 1 + kg_random_below(&seed, 3);
        p.dims[HEADS] = p.dims[KV_HEADS] * kinds[kind].group;
        p.dims[HEAD_DIM] -= 8L * kg_random_below(&seed, 2);
        p.scale = round % 3 * 0.37;
        fill(&arena, &p, &seed);
        sprinkle(p.q, round % 4, &seed);
        sprinkle(p.k, round % 4 / 2, &seed);
        sprinkle(p.max_logit, 3, &seed);
        assert_right(&arena, &p);
        kg_arena_free(&arena);
    }
}

static void one_query_and_one_key_are_enough(void **state) {
    (void)state;
    problem p = {"cpu", &format_bf16, CAUSAL, .dims = {1, 1, 1, 300, 300, 8}};
    fill(&test_arena, &p, &(uint64_t){2});
    assert_right(&test_arena, &p);
}

/* Each head has one large logit. Together they meet every query and every key. */
static void no_query_or_key_is_left_out(void **state) {
    (void)state;
    enum { LENGTH = 139 };
    uint64_t seed = 3;
    for (int wide = 0; wide < 2; wide++) {
        problem p = {wide ? "cpu64" : "cpu", &format_bf16, NONE,
                     .dims = {1, LENGTH, LENGTH, LENGTH, LENGTH, 8}};
        fill(&test_arena, &p, &seed);
        for (int head = 0; head < LENGTH; head++) {
            tensor_set(p.q, row_start(&p, false, 0, head, head) + head % 8, 200);
            tensor_set(p.k, row_start(&p, true, 0, head * 37 % LENGTH, head) + head % 8, 200);
        }
        assert_right(&test_arena, &p);
    }
}

static float_tensor untouched_zeros(int64_t count) {
    void *memory = mmap(NULL, 2 * (size_t)count, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(memory != MAP_FAILED);
    return (float_tensor){&format_bf16, count, memory};
}

/* The masks hide all but a pair for each sequence, so this also shows that their tiles are skipped.
 */
static void offsets_pass_2_to_the_32(void **state) {
    (void)state;
    for (mask_kind mask = CAUSAL; mask <= BOTTOM_RIGHT; mask++) {
        problem p = {"cpu", &format_bf16, mask, .dims = {2, 1, 1, 1, 1, 8}, .scale = 1};
        p.dims[mask == CAUSAL ? SEQ_KV : SEQ_Q] = (1 << 29) + 5;
        p.q = untouched_zeros(16 * p.dims[SEQ_Q]);
        p.k = untouched_zeros(16 * p.dims[SEQ_KV]);
        p.max_logit.data = &(float){0};
        tensor_set(p.q, p.q.count - 1, 3);
        tensor_set(p.k, row_start(&p, true, 1, 0, 0) + 7, 5);
        assert_ok(launch(&p));
        assert_true(*(float *)p.max_logit.data == 15);
        munmap(p.q.data, 2 * (size_t)p.q.count);
        munmap(p.k.data, 2 * (size_t)p.k.count);
    }
}

#define TOKENS "batch=1 seq_q=1 seq_kv=1 "

static void arguments_outside_the_contract_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"batch=0", "batch=0"},
        {"seq_q=0", "seq_q=0"},
        {"seq_kv=0", "seq_kv=0"},
        {"heads=0", "heads=0"},
        {"kv_heads=0", "kv_heads=0"},
        {"head_dim=0", "head_dim=0"},
        {"head_dim=584", "8 to 576"},
        {"dtype=f32", "dtype=f32"},
        {"mask=padding", "mask=padding"},
        {"layout=thd", "layout=thd"},
        {"accumulate=2", "accumulate=2"},
        {"scale=0", "scale must be finite and above 0"},
        {"scale=-1", "scale=-1"},
        {"scale=1e-50", "rounds to 0"},
        {"scale=inf", "scale=inf"},
        {"scale=nan", "scale=nan"},
        {TOKENS "heads=4 head_dim=12", "head_dim must be a multiple of 8"},
        {TOKENS "heads=4 kv_heads=3 head_dim=8", "kv_heads must divide heads"},
        {TOKENS "heads=4 kv_heads=8 head_dim=8", "kv_heads must divide heads"},
        {"batch=65536 heads=32768 seq_q=1 seq_kv=1 head_dim=8", "under 2^31"},
        {"batch=1 heads=2 seq_q=33554432 seq_kv=33554432 head_dim=8", "at most 2^50 logits"},
    };
    kg_template *t = template_in("qk_max_logit");
    kg_settings unused;
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(kg_problem_parse(t, target_named("cpu"), cases[i][0], &unused),
                     KGEN_ERROR_INVALID, cases[i][1]);
    kg_template_free(t);
}

static void a_launch_refuses_a_bad_scale_or_address(void **state) {
    (void)state;
    problem p = {"cpu", &format_bf16, CAUSAL, .dims = {1, 1, 1, 1, 1, 8}, .scale = -1};
    fill(&test_arena, &p, &(uint64_t){4});
    assert_fails(launch(&p), KGEN_ERROR_INVALID, "scale=-1 is not allowed");
    p.scale = 0;
    for (int of_keys = 0; of_keys < 2; of_keys++) {
        problem shifted = p;
        float_tensor *tensor = of_keys ? &shifted.k : &shifted.q;
        tensor->data = (char *)tensor->data + 8;
        assert_fails(launch(&shifted), KGEN_ERROR_INVALID, "must be aligned to 16 bytes");
    }
}

static void gfx950_uses_its_widest_instructions_and_spills_nothing(void **state) {
    (void)state;
    static const char *const shapes[][2] = {
        {"kv_heads=8 head_dim=128", "v_mfma_f32_16x16x32_bf16"},
        {"head_dim=192 dtype=f16 layout=sbhd", "v_mfma_f32_16x16x32_f16"},
        {"kv_heads=1 head_dim=576", "v_mfma_f32_16x16x32_bf16"}};
    require_compiler(kg_compiler_for(target_named("gfx950")));
    for (int i = 0; i < KG_COUNT(shapes); i++) {
        ran shown = shell("kgen explain qk_max_logit batch=1 seq_q=4096 seq_kv=4096 heads=32 %s "
                          "--arch gfx950 --disassembly",
                          shapes[i][0]);
        assert_contains(exits_with(0, shown).out, shapes[i][1]);
        assert_contains(shown.out, "v_maximum3_f32");
        assert_contains(shown.out, "ds_read_b128");
        assert_contains(shown.out, "dwordx4");
        assert_null(strstr(shown.out, "scratch_"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shape_is_right),
        cmocka_unit_test(one_query_and_one_key_are_enough),
        cmocka_unit_test(no_query_or_key_is_left_out),
        cmocka_unit_test(offsets_pass_2_to_the_32),
        cmocka_unit_test(arguments_outside_the_contract_are_refused),
        cmocka_unit_test(a_launch_refuses_a_bad_scale_or_address),
        cmocka_unit_test(gfx950_uses_its_widest_instructions_and_spills_nothing),
    };
    return run_test_group(tests);
}
