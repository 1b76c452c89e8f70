/* The maths that bare Clang uses on AMD, run on the CPU target against the host's long doubles. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "backend/device.h"
#include "base/random.h"
#include "tests/support/manifests.h"
#include "tests/support/soft_math/functions.h"

enum { COUNT = 1 << 15, FLOAT_ULPS = 2 };

#define UNARY(name, error) {#name, name##l, NULL, error},
#define BINARY(name, error) {#name, NULL, name##l, error},
static const struct {
    const char *name;
    long double (*unary)(long double), (*binary)(long double, long double);
    double double_ulps;
} functions[] = {EACH_FUNCTION(UNARY, BINARY)};

static double a[COUNT], b[COUNT], wide[COUNT];
static float narrow[COUNT];

/* Any bits, or a number up to a power of two, which may be whole. */
static double draw(uint64_t *seed) {
    uint64_t bits = kg_random(seed);
    double any, unit = (double)(int64_t)bits * 0x1p-63;
    memcpy(&any, &bits, sizeof any);
    switch (kg_random_below(seed, 8)) {
    case 0:
        return any;
    case 1:
        return rint(unit * 40);
    case 2:
        return ldexp(unit, (int)kg_random_below(seed, 280) - 150);
    default:
        return ldexp(unit, (int)kg_random_below(seed, 12) - 1);
    }
}

static void draw_inputs(void) {
    static const double special[] = {0,       -0.0,         1,    -1,       2,         -2,
                                     0.5,     -3,           1000, INFINITY, -INFINITY, NAN,
                                     DBL_MAX, DBL_TRUE_MIN, 710,  M_PI,     FLT_MAX};
    uint64_t seed = 1;
    int count = KG_COUNT(special);
    for (int i = 0; i < COUNT; i++) {
        a[i] = i < count * count ? special[i / count] : draw(&seed);
        b[i] = i < count * count ? special[i % count] : draw(&seed);
    }
}

static long double exact(int which, long double x, long double y) {
    return functions[which].unary ? functions[which].unary(x) : functions[which].binary(x, y);
}

/* `rounded` is the exact value in the result's type. */
static double ulps(double got, long double wanted, double rounded, int digits, int least_power) {
    if (isnan(rounded) || isinf(rounded) || wanted == 0)
        return (isnan(rounded) ? isnan(got) : got == rounded && !signbit(got) == !signbit(rounded))
                   ? 0
                   : INFINITY;
    int power = ilogbl(wanted) + 1;
    long double error =
        ldexpl(fabsl(got - wanted), digits - (power < least_power ? least_power : power));
    return isnan(got) ? INFINITY : (double)error;
}

static void expect_close(int which) {
    double worst_wide = 0, worst_narrow = 0;
    for (int i = 0; i < COUNT; i++) {
        long double of_wide = exact(which, a[i], b[i]);
        long double of_narrow = exact(which, (float)a[i], (float)b[i]);
        worst_wide =
            fmax(worst_wide, ulps(wide[i], of_wide, (double)of_wide, DBL_MANT_DIG, DBL_MIN_EXP));
        worst_narrow = fmax(
            worst_narrow, ulps(narrow[i], of_narrow, (float)of_narrow, FLT_MANT_DIG, FLT_MIN_EXP));
        if (worst_wide > functions[which].double_ulps || worst_narrow > FLOAT_ULPS)
            fail_msg("%s of %a and %a gives %a and %a, for %La and %La", functions[which].name,
                     a[i], b[i], wide[i], narrow[i], of_wide, of_narrow);
    }
    print_message("%-6s %7.2f ulps in double, %.2f in float\n", functions[which].name, worst_wide,
                  worst_narrow);
}

static void every_function_is_within_its_error(void **state) {
    (void)state;
    kg_template *t = template_in("tests/support/soft_math");
    kg_device *device;
    kg_function *function;
    kg_unit unit;
    kg_bytes binary;
    assert_ok(kg_device_open("cpu", &device));
    assert_ok(generate_unit(t, "cpu", "count=1 which=0", NULL, &unit));
    assert_ok(kg_clang_host.compile(&test_arena, &unit, &device->target, &binary));
    assert_ok(device->ops->load(device, binary, unit.entry, &function));
    draw_inputs();
    for (int which = 0, count = COUNT; which < KG_COUNT(functions); which++) {
        void *tensors[] = {a, b, wide, narrow};
        void *args[] = {tensors, tensors + 1, tensors + 2, tensors + 3, &count, &which};
        kg_geometry geometry = {{COUNT / 64, 1, 1}, {64, 1, 1}, .cluster = 1};
        assert_ok(device->ops->launch(device, function, &geometry, args, NULL));
        expect_close(which);
    }
    device->ops->unload(device, function);
    kg_device_close(device);
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_function_is_within_its_error)};
    return run_test_group(tests);
}
