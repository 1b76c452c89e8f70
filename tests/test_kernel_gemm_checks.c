/* gemm among its neighbours: what quantize gives it, its own verification, and its AMD binaries. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/gemm_case.h"
#include "tests/support/manifests.h"

/* quantize's tensors. */
enum { X, FIRST_OUTPUT = 3, QUANTIZE_TENSORS = FIRST_OUTPUT + QUANTIZED_OUTPUTS };

typedef struct {
    gemm_options options;
    const char *quantizing[2]; /* for a and b; one with colwise=1 is given the transpose */
    double error;              /* relative L2, against the product before quantising */
} pipeline;

/* Makes an operand from random values, which it gives back by rows. */
static double *quantize_operand(gemm_case *g, int x, const char *options, uint64_t *seed) {
    bool is_transposed = strstr(options, "colwise=1") != NULL;
    int64_t rows = x == A ? g->m : g->n, k = g->k;
    float_tensor input = tensor_of_random_bits(&test_arena, &format_bf16, rows * k, 0, seed);
    double *values = kg_arena_array(&test_arena, (size_t)input.count, sizeof *values);
    assert_non_null(values);
    for (int64_t at = 0; at < input.count; at++) {
        int64_t place = is_transposed ? at % k * rows + at / k : at;
        int power = (int)(at / k + at % k / 32) % 3;
        tensor_set(input, place, ldexp(kg_random_below(seed, 2001) - 1000, power - 10));
        values[at] = tensor_value(input, place);
    }
    host_tensor tensors[QUANTIZE_TENSORS] = {{input.data, .bytes = 2 * (size_t)input.count}};
    host_tensor *result = tensors + FIRST_OUTPUT + (is_transposed ? QT : Q);
    result[Q] = g->tensors[x];
    result[Q_SCALE] = g->tensors[A_SCALE + x];
    result[Q_FACTOR] = g->tensors[A_FACTOR + x];
    tensors[FIRST_OUTPUT + AMAX] = (host_tensor){(uint8_t[4]){0}, .bytes = result[Q_FACTOR].bytes};
    int64_t dims[] = {is_transposed ? k : rows, is_transposed ? rows : k};
    run_builtin((builtin_call){"quantize", "cpu", options, dims, 2, ""}, tensors, QUANTIZE_TENSORS);
    return values;
}

#define BY_COLUMNS " rowwise=0 colwise=1"
#define AITER "format=mxfp4 hadamard=1 shuffle_scales=1"

static void the_results_of_quantize_go_in_unchanged(void **state) {
    (void)state;
    static const pipeline pipelines[] = {
        {{FP8, &format_f32, .a_elem = E5M2},
         {"format=fp8 elem=e5m2", "format=fp8" BY_COLUMNS},
         0.08},
        {{MXFP8, &format_f32, .a_elem = E4M3}, {"format=mxfp8" BY_COLUMNS, "format=mxfp8"}, 0.05},
        {{MXFP4, &format_f32, .shuffle_scales = true, true},
         {AITER, AITER " shuffle_qt=1" BY_COLUMNS},
         0.2},
        {{MXFP4, &format_f32, .shuffle_scales = true, true},
         {AITER BY_COLUMNS, AITER " shuffle_q=1"},
         0.2},
        {{NVFP4, &format_f32, .bias = false},
         {"format=nvfp4", "format=nvfp4 block_2d=1" BY_COLUMNS},
         0.2},
        {{NVFP4, &format_f32, .bias = false},
         {"format=nvfp4 hadamard=1" BY_COLUMNS, "format=nvfp4 hadamard=1" BY_COLUMNS},
         0.2}};
    uint64_t seed = 1;
    for (const pipeline *p = pipelines; p < pipelines + KG_COUNT(pipelines); p++) {
        gemm_case g = {&p->options, 37, 48, .k = strstr(p->quantizing[A], "hadamard") ? 320 : 301};
        gemm_allocate(&test_arena, &g, false);
        const double *a = quantize_operand(&g, A, p->quantizing[A], &seed);
        const double *b = quantize_operand(&g, B, p->quantizing[B], &seed);
        assert_gemm_is_right(&g, "cpu", "path=skinny tile_m=8 tile_n=16");
        float_tensor c = {&format_f32, g.m * g.n, g.tensors[C].data};
        double errors = 0, squares = 0;
        for (int64_t at = 0; at < c.count; at++) {
            double exact = 0;
            for (int64_t t = 0; t < g.k; t++)
                exact += a[at / g.n * g.k + t] * b[at % g.n * g.k + t];
            errors += pow(tensor_value(c, at) - exact, 2);
            squares += exact * exact;
        }
        if (!(sqrt(errors / squares) < p->error))
            fail_msg("%s by %s: the error is %g", p->quantizing[A], p->quantizing[B],
                     sqrt(errors / squares));
    }
}

/* Each fault is a line of sed for one file, and names the data set that must be first to show it.
 */
static void verification_refuses_results_that_are_nearly_right(void **state) {
    (void)state;
    static const char *const faults[][4] = {
        /* One product of 53248 is lost. */
        {"skinny/operands.cuh",
         "s/^    return slice;/if (unit == 99 \\&\\& !matrix::group() \\&\\& row == 2 \\&\\& "
         "x.rows > 1)"
         " slice.chunks[0].items[0] \\&= ~255; &/",
         "k=53247 format=fp8", "exact"},
        {"result.cuh", "s/from_float<T>(value)/from_float<T>(value * 0.998f)/", "k=99 format=fp8",
         "exact"},
        {"layout.cuh", "s/bits ? 15 : 255/bits ? 255 : 255/", "k=99 format=mxfp4", "randn"},
        {"skinny/operands.cuh", "s/^    return slice;/slice.scales = max(slice.scales, 1u); &/",
         "k=999 format=mxfp4", "extreme"},
        {"skinny/operands.cuh",
         "s/^    return slice;/if (slice.scales == 255) slice.scales = 127; &/",
         "k=99 format=mxfp4", "varied"},
        /* Sums keep 14 bits, as in FP8 matrix units that never move them to f32. */
        {"skinny/slices.cuh",
         "s/matrix::multiply<BElement.*/& for (float \\&x : sum.items)"
         " x = bit_cast<float>(bit_cast<u32>(x) \\& ~1023);/",
         "k=4096 format=fp8", "exact"}};
    for (int i = 0; i < KG_COUNT(faults); i++) {
        const char *copy = scratch_path(text_of("spoiled%d", i));
        ran checked =
            shell("cp -r templates/gemm %s && sed -i '%s' %s/%s && kgen check %s m=1 n=9 %s"
                  " --variant path=skinny,waves=1,split=1 --trials 1 --arch cpu 2>&1",
                  copy, faults[i][1], copy, faults[i][0], copy, faults[i][2]);
        assert_contains(exits_with(1, checked).out, text_of("on the data '%s'", faults[i][3]));
    }
}

static void gfx950_has_wide_loads_and_matrix_instructions_and_no_spills(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"format=mxfp4 shuffle_scales=1 shuffle_b=1", "v_mfma_scale_f32_16x16x128_f8f6f4"},
        {"format=mxfp8", "v_mfma_scale_f32_16x16x128_f8f6f4"},
        {"format=bf16", "v_mfma_f32_16x16x32_bf16"}};
    require_compiler(kg_compiler_for(target_named("gfx950")));
    for (int i = 0; i < KG_COUNT(cases); i++) {
        ran shown = shell("kgen explain gemm m=16 n=16384 k=8192 %s --arch gfx950 --disassembly",
                          cases[i][0]);
        assert_contains(exits_with(0, shown).out, "path=skinny");
        assert_contains(shown.out, "global_load_dwordx4");
        assert_contains(shown.out, cases[i][1]);
        assert_null(strstr(shown.out, "scratch_"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_results_of_quantize_go_in_unchanged),
        cmocka_unit_test(verification_refuses_results_that_are_nearly_right),
        cmocka_unit_test(gfx950_has_wide_loads_and_matrix_instructions_and_no_spills),
    };
    return run_test_group(tests);
}
