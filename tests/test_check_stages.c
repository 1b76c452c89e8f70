/* `kgen check` runs every stage that can run here, and says which it skips. */
#include <string.h>

#include "tests/support/command.h"
#include "tests/support/manifests.h"

/* No preferred variant has `rare`, only a large shape has `large`, and none has `never`. */
static const char *staged(const char *rare_value) {
    return template_folder(
        manifest_with("params: {a: [1, 2, 3], b: [1, 2, 3]}\n"
                      "constraints: [prefer: a == 1 && b == 1]\n"
                      "stages:\n"
                      "  - {entry: usual, grid: 1, block: 1, args: [y, n]}\n"
                      "  - {entry: rare, when: a == 2 && b == 3, grid: 1, block: 1, args: [y]}\n"
                      "  - {entry: large, when: n > 100, grid: 1, block: 1, args: [y]}\n"
                      "  - {entry: special, when: target.sm == 90, grid: 1, block: 1, args: [y]}\n"
                      "  - {entry: never, when: n == 7, grid: 1, block: 1, args: [y]}\n"
                      "reference: {stages: [{entry: usual, grid: 1, block: 1, args: [y, n]}],\n"
                      "            compare: {y: bits}}\n"
                      "shapes: {check: [n=5], tune: [n=100000000]}"),
        text_of("KGEN_KERNEL usual(float *y, int n) { while (n--) y[n] = 1; }\n"
                "KGEN_KERNEL rare(float *y) { *y = %s; }\n"
                "KGEN_KERNEL large(float *y) {}",
                rare_value));
}

static void a_stage_that_no_preferred_variant_has_is_run_too(void **state) {
    (void)state;
    ran checked = exits_with(0, shell("kgen check %s --arch cpu", staged("1")));
    assert_contains(checked.out, "n=5 (for rare)");
    assert_contains(checked.out, "(for large)");
    assert_contains(checked.out, "kernel.yaml:7  it cannot run on cpu; check it on sm_90\n");
    assert_contains(checked.out, "kernel.yaml:8  no variant of these shapes has it\n");
    assert_null(strstr(strstr(checked.out, "skipped stage"), "rare"));
    assert_contains(exits_with(1, shell("kgen check %s n=5 --arch cpu", staged("2"))).err,
                    "rejected (wrong) a=2 b=3");
}

/* Both stages have the same source, and only the second one's grid is wrong. */
static const char *wrong_when_large(void) {
    return template_folder(
        manifest_with("stages:\n"
                      "  - {entry: fill, when: n <= 999, grid: n, block: 1, args: [y]}\n"
                      "  - {entry: fill, when: n > 999, grid: n - 1, block: 1, args: [y]}\n"
                      "reference: {stages: [{entry: fill, grid: n, block: 1, args: [y]}],\n"
                      "            compare: {y: bits}}\n"
                      "shapes: {check: [n=5], tune: [n=8000]}"),
        "KGEN_KERNEL fill(float *y) { y[blockIdx.x] = 1; }");
}

static void a_shrunk_problem_keeps_its_stages(void **state) {
    (void)state;
    const char *folder = wrong_when_large();
    assert_contains(exits_with(1, shell("timeout 100 kgen check %s --arch cpu", folder)).out,
                    "n=1001 (for fill)");
    require_compiler(kg_compiler_for(target_named("gfx950")));
    ran estimated = shell("kgen tune %s n=999,8000 --arch gfx950 --estimate", folder);
    assert_contains(exits_with(1, estimated).err, "on cpu64 with n=1001");
}

static void json_has_an_object_for_each_skipped_stage(void **state) {
    (void)state;
    static const char *const skipped[][2] = {{"rare", "--trials left it out"},
                                             {"large", "no variant of these shapes"},
                                             {"special", "cannot run on cpu"},
                                             {"never", "no variant of these shapes"}};
    json_t *results = json_lines(
        exits_with(0, shell("kgen check %s n=5 --trials 1 --arch cpu --json", staged("1"))));
    assert_int_equal(json_array_size(results), 1 + KG_COUNT(skipped));
    for (size_t i = 0; i < KG_COUNT(skipped); i++) {
        json_t *result = json_array_get(results, 1 + i);
        assert_string_equal(json_member(result, "skipped_stage"), skipped[i][0]);
        assert_contains(json_member(result, "reason"), skipped[i][1]);
        assert_int_equal(json_array_size(json_object_get(result, "runs_on")), i == 2);
    }
    json_decref(results);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stage_that_no_preferred_variant_has_is_run_too),
        cmocka_unit_test(a_shrunk_problem_keeps_its_stages),
        cmocka_unit_test(json_has_an_object_for_each_skipped_stage),
    };
    return run_test_group(tests);
}
