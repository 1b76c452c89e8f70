/* Sizes of tensors, launches and the workspace. */
#include "tests/support/manifests.h"

static kgen_status schedule_of(const kg_template *t, const char *arch, const char *arguments,
                               kg_schedule *schedule) {
    kg_settings s;
    KG_TRY(kg_problem_parse(t, target_named(arch), arguments, &s));
    KG_TRY(kg_variant_complete(t, target_named(arch), &s));
    return kg_schedule_stages(t, &t->stages, target_named(arch), s.slots, schedule);
}

static void launch_is_sized_by_its_expressions(void **state) {
    (void)state;
    kg_template *t = template_with(
        "stages: [{entry: run, grid: [2 * n, 3], block: [target.wave, 2, 4], shared: 100 * n,\n"
        "          cluster: 2, occupancy: 3, overlap: yes, args: []}]",
        "");
    kg_schedule schedule = {0};
    assert_ok(schedule_of(t, "cpu64", "n=5", &schedule));
    kg_geometry g = schedule.geometries[0];
    assert_memory_equal(g.grid, ((unsigned[]){10, 3, 1}), sizeof g.grid);
    assert_memory_equal(g.block, ((unsigned[]){64, 2, 4}), sizeof g.block);
    assert_true(g.shared_bytes == 500 && g.cluster == 2 && g.occupancy == 3 && g.overlap);
    kg_template_free(t);
}

static void each_limit_holds_to_the_last_unit(void **state) {
    (void)state;
    static const struct {
        const char *arch, *stage;
        long long last;
        const char *cause;
    } cases[] = {
        {"sm_90", "grid: n, block: 1, args: []", INT32_MAX, "the grid is 2147483648"},
        {"sm_90", "grid: [1, n], block: 1, args: []", 65535, "the grid is 65536"},
        {"sm_90", "grid: 2 - n, block: 1, args: []", 1, "the grid is 0"},
        {"sm_90", "grid: 1, block: [n, 2], args: []", 512, "a block has 1026 threads"},
        {"sm_90", "grid: 1, block: [1, 1, n], args: []", 64, "the block is 65"},
        {"sm_90", "grid: 1, block: 1, shared: n, args: []", 232448, "shared memory is"},
        {"sm_80", "grid: 1, block: 1, shared: n, args: []", 166912, "shared memory is"},
        {"sm_90", "grid: n, block: 1, cluster: n, args: []", 8, "the cluster size is 9"},
        {"sm_80", "grid: n, block: 1, cluster: n, args: []", 1, "the cluster size is 2"},
        {"sm_90", "grid: n, block: 1, cluster: 2, args: []", 4, "do not divide a grid of 5"},
        {"sm_90", "grid: 1, block: 512, occupancy: n, args: []", 4, "the occupancy is 5"},
        {"sm_90", "grid: 1, block: 1, shared: n, occupancy: 2, args: []", 115712, "occupancy is 2"},
        {"cpu", "grid: 1, block: 1, args: [n]", INT32_MAX, "'n' is 2147483648, too large"},
        {"cpu", "grid: 1, block: 1, args: [{i64: n << 32}]", INT32_MAX, "overflow"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        kg_template *t = template_with(text_of("stages: [{entry: run, %s}]", cases[i].stage), "");
        kg_schedule schedule;
        assert_ok(schedule_of(t, cases[i].arch, text_of("n=%lld", cases[i].last), &schedule));
        assert_fails(schedule_of(t, cases[i].arch, text_of("n=%lld", cases[i].last + 1), &schedule),
                     KGEN_ERROR_INVALID, cases[i].cause);
        assert_contains(kgen_error_message(), text_of("stage run on %s", cases[i].arch));
        kg_template_free(t);
    }
}

static void workspace_holds_only_what_the_active_stages_use(void **state) {
    (void)state;
    kg_template *t =
        template_with("workspace:\n"
                      "  spare: {dtype: f64, shape: 1000}\n"
                      "  sums: {dtype: f32, shape: n}\n"
                      "  flags: {dtype: u8, shape: [n, 3]}\n"
                      "stages:\n"
                      "  - {entry: alone, when: n == 1, grid: 1, block: 1, args: [y]}\n"
                      "  - {entry: first, when: n > 2, grid: n, block: 1, args: [sums]}\n"
                      "  - {entry: second, when: n > 2, grid: 1, block: 1, args: [flags, sums, y]}",
                      "");
    kg_schedule schedule = {0};
    assert_ok(schedule_of(t, "cpu", "n=1", &schedule));
    assert_true(schedule.count == 1 && schedule.workspace_bytes == 0);
    assert_fails(schedule_of(t, "cpu", "n=2", &schedule), KGEN_ERROR_INVALID, "no stage of small");

    assert_ok(schedule_of(t, "cpu", "n=65", &schedule));
    assert_int_equal(schedule.count, 2);
    assert_ptr_equal(schedule.stages[1], &t->stages.items[2]);
    assert_int_equal(schedule.geometries[0].grid[0], 65);
    assert_int_equal(schedule.workspace_offsets[1], 0);
    assert_int_equal(schedule.workspace_offsets[2], 512);
    assert_int_equal(schedule.workspace_bytes, 512 + 65 * 3);
    kg_template_free(t);
}

static const char tensors[] =
    "options: {dtype: {values: [bf16, packed], default: bf16}}\n"
    "params: {bytes: [1, 16, 24, 512]}\n"
    "tensors:\n"
    "  y: {dtype: dtype, shape: [n, n - 2], align: bytes, optional: n == 3, when: n != 4}";

static void tensor_is_measured_in_64_bits(void **state) {
    (void)state;
    kg_template *t = template_with(tensors, "");
    kg_layout layout;
    assert_ok(kg_tensor_layout(t->tensors, variant_of(t, "cpu", "n=100002", "").slots, &layout));
    assert_true(layout.present && !layout.optional && layout.rank == 2);
    assert_int_equal(layout.bytes, 20000400000);
    assert_ok(kg_tensor_layout(t->tensors, variant_of(t, "cpu", "n=3", "").slots, &layout));
    assert_true(layout.optional);
    assert_ok(kg_tensor_layout(t->tensors, variant_of(t, "cpu", "n=4", "").slots, &layout));
    assert_true(!layout.present && layout.bytes == 0);

    static const char *const cases[][2] = {{"n=1", "tensor 'y': the size 'n - 2' is negative"},
                                           {"n=100000000", "more than 2^52 bytes"},
                                           {"n=4294967298", "more than 2^52 bytes"},
                                           {"n=2 dtype=packed", "is not a dtype"}};
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(schedule_of(t, "cpu", cases[i][0], &(kg_schedule){0}), KGEN_ERROR_INVALID,
                     cases[i][1]);
    kg_template_free(t);
}

static kgen_status align(const kg_template *t, const char *params, size_t *alignment) {
    return kg_tensor_alignment(t, 0, variant_of(t, "cpu", "n=8", params).slots, alignment);
}

static void alignment_is_a_power_of_two_and_at_least_an_element(void **state) {
    (void)state;
    kg_template *t = template_with(tensors, "");
    size_t alignment;
    assert_ok(align(t, "bytes=1", &alignment));
    assert_int_equal(alignment, 2);
    assert_ok(align(t, "bytes=16", &alignment));
    assert_int_equal(alignment, 16);
    assert_fails(align(t, "bytes=24", &alignment), KGEN_ERROR_INVALID, "not a power of two");
    assert_fails(align(t, "bytes=512", &alignment), KGEN_ERROR_INVALID, "up to 256");
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launch_is_sized_by_its_expressions),
        cmocka_unit_test(each_limit_holds_to_the_last_unit),
        cmocka_unit_test(workspace_holds_only_what_the_active_stages_use),
        cmocka_unit_test(tensor_is_measured_in_64_bits),
        cmocka_unit_test(alignment_is_a_power_of_two_and_at_least_an_element),
    };
    return run_test_group(tests);
}
