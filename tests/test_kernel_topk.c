/* Each path of topk on the CPU targets, against a sort on the host. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/topk_case.h"
#include "tuner/session.h"

/* One binary, or a few: the variant is the default for `cols` and `k` with `params` forced, and it
 * then serves every shape up to that k. */
typedef struct {
    const char *device, *params;
    topk_dtype dtype;
    topk_tie_break tie_break;
    bool is_paged;
    int cols, k;
} build;

static const build builds[] = {
    {"cpu", "path=registers", TOPK_F32, TIE_ANY, false, 8192, 2048},
    {"cpu", "path=registers", TOPK_F16, TIE_HIGH, true, 2048, 2048},
    {"cpu64", "path=registers", TOPK_BF16, TIE_LOW, true, 16384, 2048},
    {"cpu", "path=stream", TOPK_F32, TIE_LOW, true, 30000, 2048},
    {"cpu", "path=stream", TOPK_BF16, TIE_ANY, false, 30000, 256},
    {"cpu64", "path=stream", TOPK_F16, TIE_HIGH, false, 30000, 2048},
    {"cpu", "path=cluster", TOPK_F32, TIE_HIGH, false, 50000, 2048},
    {"cpu", "path=cluster split=8", TOPK_F16, TIE_LOW, false, 50000, 256},
    {"cpu64", "path=cluster split=4", TOPK_F32, TIE_ANY, true, 50000, 2048},
    {"cpu", "path=parts split=4", TOPK_BF16, TIE_HIGH, true, 50000, 2048},
    {"cpu", "path=parts split=8", TOPK_F32, TIE_ANY, false, 50000, 256},
    {"cpu64", "path=parts", TOPK_F32, TIE_LOW, false, 50000, 2048},
};

static kgen_status variant_for(const kg_session *s, const topk_case *c, const char *params,
                               kg_settings *variant) {
    const int64_t *dims = c->dims;
    kg_settings problem;
    KG_TRY(kg_problem_parse(s->t, &s->device->target,
                            text_of("rows=%ld cols=%ld k=%ld page_size=%ld %s", dims[ROWS],
                                    dims[COLS], dims[K], dims[PAGE_SIZE], topk_options(c)),
                            &problem));
    return kg_variant_parse(s->t, &s->device->target, &problem, params, variant);
}

static kgen_status launch(kg_session *s, const topk_case *c, const char *params) {
    kg_choice choice = {.how = KG_CHOSEN_FORCED};
    kgen_plan *plan;
    KG_TRY(variant_for(s, c, params, &choice.variant));
    KG_TRY(kg_plan_build(&s->variants, s->t, &choice, &plan));
    size_t bytes = (plan->workspace_bytes / KG_WORKSPACE_ALIGNMENT + 1) * KG_WORKSPACE_ALIGNMENT;
    void *workspace = aligned_alloc(KG_WORKSPACE_ALIGNMENT, bytes);
    assert_non_null(workspace);
    memset(workspace, 0xfe, bytes);
    kgen_status status = kg_launch_with(plan, c->tensors, NULL, workspace, NULL);
    free(workspace);
    kgen_plan_close(plan);
    return status;
}

/* Each data set comes once at about the full size, and twice at sizes of any magnitude. */
static topk_case draw_case(const build *b, int round, uint64_t *seed) {
    bool is_full = round < DATA_COUNT;
    int cols = is_full ? b->cols - kg_random_below(seed, 9)
                       : 1 + kg_random_below(seed, (2 * b->cols >> kg_random_below(seed, 11)) + 1);
    const int ks[] = {b->k, 1 + kg_random_below(seed, b->k), 1, cols - 1, cols, cols + 1};
    int k = ks[kg_random_below(seed, is_full ? 2 : KG_COUNT(ks))];
    int page_size = b->is_paged ? 1 << kg_random_below(seed, 13) : 0;
    topk_case c = {.dims = {is_full ? 1 : 3, cols, k >= 1 && k <= b->k ? k : b->k, page_size},
                   .dtype = b->dtype,
                   .tie_break = b->tie_break,
                   .offset = kg_random_below(seed, 2)};
    c.omit[LENGTHS] = is_full || kg_random_below(seed, 4) == 0;
    c.omit[VALUES] = kg_random_below(seed, 4) == 0;
    /* Slots name their columns only while no two pages are the same, which small ones ensure. */
    c.omit[INDICES] = b->is_paged && page_size <= 4 && cols <= 2048;
    return c;
}

static void a_build_agrees_with_a_sort(void **state) {
    const build *b = *state;
    uint64_t seed = (uint64_t)(b - builds);
    kg_session s;
    kg_settings variant;
    kg_settings_text params;
    assert_ok(kg_session_open("topk", b->device, NULL, &s));
    assert_ok(
        variant_for(&s, &(topk_case){{4, b->cols, b->k}, .dtype = b->dtype}, b->params, &variant));
    kg_settings_format(s.t, &variant, s.t->params, KG_STYLE_PLAIN, &params);
    for (int round = 0; round < 3 * DATA_COUNT; round++) {
        topk_case c = draw_case(b, round, &seed);
        topk_allocate(&c);
        topk_fill(&c, round % DATA_COUNT, kg_random(&seed));
        s.device->order_seed = round % 3 ? kg_random(&seed) : 0;
        if (launch(&s, &c, params.text) != KGEN_OK || topk_check(&c) != KGEN_OK)
            fail_msg("round %d, %s: %s", round, params.text, kgen_error_message());
        topk_release(&c);
    }
    kg_session_close(&s);
}

/* Written out, so that the ranking does not rest on the oracle alone. */
static void nans_rank_first_and_zeros_tie(void **state) {
    (void)state;
    enum { COUNT = 10 };
    /* -inf, +0, -NaN, the least subnormal, -0, +inf, +NaN, its negative, +0, 1 */
    const uint32_t bits[COUNT] = {0xff800000, 0,          0xffc00001, 1, 0x80000000,
                                  0x7f800000, 0x7f800001, 0x80000001, 0, 0x3f800000};
    const int best_first[COUNT] = {2, 6, 5, 9, 3, 1, 4, 8, 7, 0};
    kg_session s;
    assert_ok(kg_session_open("topk", "cpu", NULL, &s));
    for (int k = 1; k < COUNT; k++) {
        topk_case c = {.dims = {1, COUNT, k}, .tie_break = TIE_LOW, .omit[LENGTHS] = true};
        topk_allocate(&c);
        memcpy(c.tensors[SCORES], bits, sizeof bits);
        assert_ok(launch(&s, &c, NULL));
        int32_t *indices = c.tensors[INDICES];
        unsigned chosen = 0, expected = 0;
        for (int j = 0; j < k; j++) {
            chosen |= 1U << indices[j];
            expected |= 1U << best_first[j];
        }
        assert_int_equal(chosen, expected);
        assert_ok(topk_check(&c));

        /* The oracle must notice the next best column in place of a chosen one. */
        indices[0] = best_first[k];
        assert_fails(topk_check(&c), KGEN_ERROR_WRONG, "the value has bits");
        memcpy(c.tensors[VALUES], &bits[best_first[k]], sizeof *bits);
        assert_fails(topk_check(&c), KGEN_ERROR_WRONG, "is left out");
        topk_release(&c);
    }
    kg_session_close(&s);
}

static void arguments_outside_the_contract_are_refused(void **state) {
    (void)state;
    static const struct {
        const char *arguments, *cause;
    } cases[] = {
        {"rows=0 cols=9 k=1", "rows=0"},
        {"rows=1 cols=0 k=1", "cols=0"},
        {"rows=1 cols=9 k=0", "k=0"},
        {"rows=1 cols=9 k=2049", "k=2049"},
        {"rows=1 cols=9", "'k'"},
        {"rows=1 cols=9 k=1 dtype=f64", "dtype=f64"},
        {"rows=1 cols=9 k=1 tie_break=first", "tie_break=first"},
        {"rows=1 cols=9 k=1 page_size=3", "power of two"},
        {"rows=1 cols=9 k=1 page_size=-2", "page_size"},
        {"rows=1 cols=9 k=1 page_size=2147483648", "page_size"},
        {"rows=1 cols=9 k=1 page_size=4 pages=2", "pages must be at least"},
        {"rows=1 cols=9 k=1 pages=1", "pages must be 0"},
    };
    kg_session s;
    kg_settings problem;
    assert_ok(kg_session_open("topk", "cpu", NULL, &s));
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(kg_problem_parse(s.t, &s.device->target, cases[i].arguments, &problem),
                     KGEN_ERROR_INVALID, cases[i].cause);
    kg_session_close(&s);
}

static void missing_and_unexpected_tensors_are_refused(void **state) {
    (void)state;
    static const struct {
        int page_size, flipped;
        const char *cause;
    } cases[] = {{0, SCORES, "'scores' is missing"},         {0, INDICES, "'indices' is missing"},
                 {0, PAGE_TABLE, "'page_table' is taken"},   {0, SLOTS, "'slots' is taken"},
                 {4, PAGE_TABLE, "'page_table' is missing"}, {4, SLOTS, "'slots' is missing"}};
    kg_session s;
    assert_ok(kg_session_open("topk", "cpu", NULL, &s));
    for (int i = 0; i < KG_COUNT(cases); i++) {
        topk_case c = {.dims = {1, 10, 2, cases[i].page_size}, .tie_break = TIE_LOW};
        topk_allocate(&c);
        c.tensors[cases[i].flipped] = c.tensors[cases[i].flipped] ? NULL : c.tensors[VALUES];
        assert_fails(launch(&s, &c, NULL), KGEN_ERROR_INVALID, cases[i].cause);
        topk_release(&c);
    }
    kg_session_close(&s);
}

int main(void) {
    enum { FIXED = 3 };
    struct CMUnitTest tests[FIXED + KG_COUNT(builds)] = {
        cmocka_unit_test(nans_rank_first_and_zeros_tie),
        cmocka_unit_test(arguments_outside_the_contract_are_refused),
        cmocka_unit_test(missing_and_unexpected_tensors_are_refused),
    };
    static char names[KG_COUNT(builds)][128];
    for (int i = 0; i < KG_COUNT(builds); i++) {
        const build *b = &builds[i];
        snprintf(names[i], sizeof names[i], "%s on %s with %s", b->params, b->device,
                 topk_options(&(topk_case){.dtype = b->dtype, .tie_break = b->tie_break}));
        tests[FIXED + i] =
            (struct CMUnitTest){names[i], a_build_agrees_with_a_sort, .initial_state = (void *)b};
    }
    return run_test_group(tests);
}
