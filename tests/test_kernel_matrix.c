/* kgen/matrix.cuh, kgen/widen.cuh and kgen/integers.cuh, against plain loops. */
#include "tests/support/command.h"
#include "tests/support/gemm_case.h"

static void check_on(const char *arch) {
    exits_with(0, shell("kgen check tests/templates/matrix tests/templates/widen %s", arch));
    exits_with(0, shell("kgen check tests/templates/integers %s", arch));
}

static void they_are_right_with_32_lanes(void **state) {
    (void)state;
    check_on("--arch cpu");
}

static void they_are_right_with_64_lanes(void **state) {
    (void)state;
    check_on("--arch cpu64");
}

static void they_are_right_on_the_gpu(void **state) {
    (void)state;
    require_gpu();
    check_on("");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_right_with_32_lanes),
        cmocka_unit_test(they_are_right_with_64_lanes),
        cmocka_unit_test(they_are_right_on_the_gpu),
    };
    return run_test_group(tests);
}
