/* The CPU target, with 32 and 64 lanes. The kernels are in support/cpu_cases. */
#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/compiler.h"
#include "backend/device.h"
#include "base/random.h"
#include "tests/support/cpu_cases/cases.h"
#include "tests/support/manifests.h"

enum { HALVES = 1 << 16, SEEDS = 4 };

static kg_device *device;
static kg_function *cases;
static _Alignas(16) uint32_t data[2 * HALVES];

static kgen_status launch(int which, kg_geometry geometry, uint64_t seed) {
    void *pointer = data;
    int64_t wide = which;
    device->order_seed = seed;
    return device->ops->launch(device, cases, &geometry, (void *[]){&pointer, &wide}, NULL);
}

static kgen_status launch_on_zeros(int which, kg_geometry geometry, uint64_t seed) {
    memset(data, 0, sizeof data);
    return launch(which, geometry, seed);
}

static kg_geometry line_of(unsigned blocks, unsigned threads, unsigned cluster) {
    return (kg_geometry){{blocks, 1, 1}, {threads, 1, 1}, 4 * threads, .cluster = cluster};
}

static void every_thread_runs_once(void **state) {
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        assert_ok(
            launch_on_zeros(CASE_INDICES, (kg_geometry){{4, 3, 2}, {7, 5, 3}, .cluster = 2}, seed));
        for (int i = 0; i < 24 * 105 + 1; i++)
            assert_int_equal(data[i], i < 24 * 105 ? 1 + i % 105 % device->target.wave : 0);
    }
}

static void expect_wave(const uint32_t *values, int count, const uint32_t *results) {
    uint32_t sum = 0, least = UINT32_MAX, most = 0, prefix = 0;
    uint64_t votes = 0;
    for (int lane = 0; lane < count; lane++) {
        sum += values[lane];
        least = values[lane] < least ? values[lane] : least;
        most = values[lane] > most ? values[lane] : most;
        votes |= (uint64_t)(values[lane] & 1) << lane;
    }
    for (int lane = 0; lane < count; lane++, results += WAVE_RESULTS) {
        prefix += values[lane];
        const uint32_t wanted[WAVE_RESULTS] = {
            lane, values[lane ^ 1], (uint32_t)votes, votes >> 32, sum, least, most, prefix};
        assert_memory_equal(results, wanted, sizeof wanted);
    }
}

static void wave_operations_work_on_whole_waves_and_refuse_parts(void **state) {
    (void)state;
    enum { THREADS = 192 };
    size_t wave = (size_t)device->target.wave;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint32_t values[THREADS];
        uint64_t random = seed;
        for (size_t i = 0; i < THREADS; i++)
            data[i * WAVE_RESULTS] = values[i] = (uint32_t)kg_random(&random);
        assert_ok(launch(CASE_WAVE, line_of(1, THREADS, 1), seed));
        for (size_t i = 0; i < THREADS; i += wave)
            expect_wave(values + i, (int)wave, data + i * WAVE_RESULTS);
    }
    assert_fails(launch(CASE_WAVE, line_of(1, 138, 1), 0), KGEN_ERROR_DEVICE, "needs a lane");
}

static void atomics_combine_and_return_the_old_value(void **state) {
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        assert_ok(launch_on_zeros(CASE_ATOMICS, line_of(4, 100, 2), seed));
        assert_memory_equal(data, ((int32_t[]){400, -800, 399, -399, 0xff, 6}), 6 * sizeof *data);
        assert_in_range(data[6], 1, 400);
        assert_memory_equal(data + 7, ((int32_t[]){1, 1, 399}), 3 * sizeof *data);
        for (int ticket = 0; ticket < 400; ticket++)
            assert_int_equal(data[16 + ticket], 1);
    }
}

static void barriers_order_a_block_of_1024_threads(void **state) {
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        assert_ok(launch_on_zeros(CASE_REDUCE, line_of(3, 1024, 1), seed));
        for (int block = 0; block < 3; block++)
            assert_int_equal(data[block], block * 1024 * 1024 + 1023 * 512);
    }
}

static void cluster_shares_dynamic_memory_only(void **state) {
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        assert_ok(launch_on_zeros(CASE_CLUSTER, line_of(8, 100, 4), seed));
        for (size_t i = 0; i < 800; i++) {
            assert_int_equal(data[2 * i], i / 400 * 400 + (i + 100) % 400);
            assert_int_equal(data[2 * i + 1], i / 100);
        }
    }
}

/* f16 and bf16, by their bits of fraction. */
static const int fractions[] = {10, 7};

static int infinity_of(int fraction) {
    return 0x8000 - (1 << fraction);
}

/* From the definition. The bits of infinity give the power of two after the largest number. */
static double value_of(int bits, int fraction) {
    int one = 1 << fraction, exponent = (bits & 0x7fff) / one, bias = 0x3fff / one;
    double size = exponent ? ldexp(one + bits % one, exponent - bias - fraction)
                           : ldexp(bits % one, 1 - bias - fraction);
    return bits & 0x8000 ? -size : size;
}

static uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static void every_f16_and_bf16_widens_exactly(void **state) {
    (void)state;
    assert_ok(launch(CASE_WIDEN, line_of(HALVES / 256, 256, 1), 0));
    for (int i = 0; i < 2 * HALVES; i++) {
        int bits = i / 2, fraction = fractions[i % 2];
        int past = (bits & 0x7fff) - infinity_of(fraction);
        double value = value_of(bits, fraction);
        if (past > 0)
            assert_true((data[i] & 0x7fffffff) > bits_of(INFINITY));
        else
            assert_int_equal(data[i], bits_of((float)(past ? value : value * INFINITY)));
    }
}

/* Just below, at and just above the middle of each two neighbours. */
static void narrowing_rounds_to_nearest_even_in_any_rounding_mode(void **state) {
    (void)state;
    for (int side = -1; side <= 1; side++) {
        for (int i = 0; i < 2 * HALVES; i++) {
            int bits = i / 2, fraction = fractions[i % 2];
            double middle = (value_of(bits, fraction) + value_of(bits + 1, fraction)) / 2;
            bool is_finite = (bits & 0x7fff) < infinity_of(fraction);
            data[i] = is_finite ? bits_of((float)middle) + side : bits_of(INFINITY) + 1;
        }
        fesetround(FE_UPWARD);
        kgen_status status = launch(CASE_NARROW, line_of(HALVES / 256, 256, 2), 0);
        int mode_after = fegetround();
        fesetround(FE_TONEAREST);
        assert_ok(status);
        assert_int_equal(mode_after, FE_UPWARD);
        for (int i = 0; i < 2 * HALVES; i++) {
            int bits = i / 2, infinity = infinity_of(fractions[i % 2]);
            if ((bits & 0x7fff) < infinity)
                assert_int_equal(data[i], bits + (side > 0 || (side == 0 && bits % 2)));
            else
                assert_true((int)(data[i] & 0x7fff) > infinity);
        }
    }
}

static void race_is_exposed_by_some_seed_and_repeats_with_it(void **state) {
    (void)state;
    for (int which = CASE_RACE_OF_WAVES; which <= CASE_RACE_OF_BLOCKS; which++) {
        int exposed = 0;
        for (int seed = 0; seed < 16; seed++) {
            assert_ok(launch_on_zeros(which, line_of(2, 128, 1), seed));
            uint32_t was_right = data[0];
            assert_true(was_right || seed != 0);
            assert_ok(launch_on_zeros(which, line_of(2, 128, 1), seed));
            assert_int_equal(data[0], was_right);
            exposed += !was_right;
        }
        assert_true(exposed > 0);
    }
}

static void misbehaviour_is_reported_and_the_device_carries_on(void **state) {
    (void)state;
    static const struct {
        int which;
        const char *where, *what;
    } faults[] = {
        {CASE_RETURN_BEFORE_BARRIER, "cases.cu:", "but thread 70 has returned"},
        {CASE_TWO_BARRIERS, "cases.cu:", "this barrier: thread 0 waits here, but thread 64 waits"},
        {CASE_DIVERGED_WAVE,
         "cases.cu:", "wave operation: thread 0 waits here, but thread 3 waits"},
        {CASE_RETURN_BEFORE_CLUSTER_BARRIER, "cluster barrier", "1 of 2 returned"},
        {CASE_SHARED_OVERRUN, "block (", "past its 512 bytes of dynamic shared memory"},
        {CASE_MISALIGNED_LOAD, "cases.cu:", "trapped"},
        {CASE_TRAP, "block (1, 0, 0)", "thread 5 trapped"},
    };
    for (int i = 0; i < KG_COUNT(faults); i++)
        for (int seed = 0; seed < SEEDS; seed++) {
            assert_fails(launch(faults[i].which, line_of(2, 128, 2), seed), KGEN_ERROR_DEVICE,
                         faults[i].what);
            assert_contains(kgen_error_message(), faults[i].where);
            assert_ok(launch(CASE_REDUCE, line_of(1, 128, 1), seed));
            assert_int_equal(data[0], 127 * 64);
        }
}

static void what_is_no_binary_is_refused(void **state) {
    (void)state;
    kg_function *function;
    assert_fails(device->ops->load(device, (kg_bytes){"junk", 4}, "run", &function),
                 KGEN_ERROR_DEVICE, "cannot load run");
}

static void seed_comes_from_the_environment(void **state) {
    (void)state;
    kg_device *other;
    setenv("KGEN_CPU_SEED", "12", 1);
    assert_ok(kg_cpu_open(&device->target, &other));
    assert_int_equal(other->order_seed, 12);
    kg_device_close(other);
    setenv("KGEN_CPU_SEED", "random", 1);
    assert_fails(kg_cpu_open(&device->target, &other), KGEN_ERROR_INVALID, "not a whole number");
    unsetenv("KGEN_CPU_SEED");
}

static const char *arch;

static int load_cases(void **state) {
    (void)state;
    kg_template *t = template_in("tests/support/cpu_cases");
    kg_unit unit;
    kg_bytes binary;
    assert_ok(kg_device_open(arch, &device));
    assert_ok(generate_unit(t, arch, "which=0", NULL, &unit));
    assert_ok(kg_clang_host.compile(&test_arena, &unit, &device->target, &binary));
    assert_ok(device->ops->load(device, binary, unit.entry, &cases));
    kg_template_free(t);
    return 0;
}

static int unload_cases(void **state) {
    (void)state;
    if (cases)
        device->ops->unload(device, cases);
    cases = NULL;
    kg_device_close(device);
    kg_arena_free(&test_arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_thread_runs_once),
        cmocka_unit_test(wave_operations_work_on_whole_waves_and_refuse_parts),
        cmocka_unit_test(atomics_combine_and_return_the_old_value),
        cmocka_unit_test(barriers_order_a_block_of_1024_threads),
        cmocka_unit_test(cluster_shares_dynamic_memory_only),
        cmocka_unit_test(every_f16_and_bf16_widens_exactly),
        cmocka_unit_test(narrowing_rounds_to_nearest_even_in_any_rounding_mode),
        cmocka_unit_test(race_is_exposed_by_some_seed_and_repeats_with_it),
        cmocka_unit_test(misbehaviour_is_reported_and_the_device_carries_on),
        cmocka_unit_test(what_is_no_binary_is_refused),
        cmocka_unit_test(seed_comes_from_the_environment),
    };
    arch = "cpu";
    int failed = cmocka_run_group_tests_name(arch, tests, load_cases, unload_cases);
    arch = "cpu64";
    return failed + cmocka_run_group_tests_name(arch, tests, load_cases, unload_cases);
}
