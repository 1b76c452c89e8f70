/* Tensor maps, with no GPU: their limits, their kernels' signatures, and what a launch passes. */
#include <string.h>

#include "gen/twins.h"
#include "runtime/plan.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/test_templates.h"
#include "tuner/libclang.h"
#include "tuner/signature.h"

static const char *manifest_of(const char *map) {
    return manifest_with(
        text_of("tensor_maps: {tiles: {%s}}\n"
                "params: {p: [1, 2]}\n"
                "tensors: {y: {dtype: f16, shape: [n, 1024], role: out},\n"
                "          z: {dtype: u8, shape: [1, 1, 1, 1, n - 1, 1 << 41], when: n < 9}}\n"
                "workspace: {spare: {dtype: f32, shape: 100}}\n"
                "stages: [{entry: run, grid: 1, block: 1, args: [tiles]}]",
                map));
}

static kg_template *with_map(const char *map) {
    return template_in(template_folder(manifest_of(map), ""));
}

static kgen_status schedule_of(const kg_template *t, const char *arch, long long n,
                               kg_schedule *schedule) {
    kg_settings s;
    KG_TRY(kg_problem_parse(t, target_named(arch), text_of("n=%lld", n), &s));
    KG_TRY(kg_variant_complete(t, target_named(arch), &s));
    return kg_schedule_stages(t, &t->stages, target_named(arch), s.slots, schedule);
}

static void each_limit_holds_to_the_last_unit(void **state) {
    (void)state;
    static const struct {
        const char *map;
        long long last;
        const char *cause;
    } cases[] = {
        {"of: y, box: [n, 8]", 256, "the box's size 'n' is 257"},
        {"of: y, box: [2 - n, 8]", 1, "the box's size '2 - n' is 0"},
        {"of: y, box: [1, n]", 8, "the box's rows have 18 bytes"},
        {"of: y, box: [1, 8 * n], swizzle: 64", 4, "80 bytes, more than its swizzle of 64"},
        {"of: y, box: [1, 8], swizzle: 64 * n", 2, "'swizzle' is 192, not 0, 32, 64 or 128"},
        {"of: y, box: [1, 8], swizzle: (n - 1) << 32", 1, "'swizzle' is 4294967296"},
        {"of: y, box: [1, 8], l2_fetch: 128 * n", 2, "'l2_fetch' is 384, not 0, 64, 128 or 256"},
        {"of: y, box: [1, 8]", 1LL << 31, "a size is 2147483649"},
        {"of: y, shape: [1, n], box: [1, 8]", 8, "its rows have 18 bytes"},
        {"of: y, shape: [1, 1, 8], box: [n, 2, 256]", 227, "the box has 233472 bytes"},
        {"of: y, dtype: f32, shape: [n * n, 256], box: [1, 4]", 2,
         "covers 9216 bytes, and 'y' has"},
        {"of: z, shape: [1, n << 19, 1 << 19], box: [1, 1, 16]", 3, "must be under 2^40"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        kg_template *t = with_map(cases[i].map);
        kg_schedule schedule;
        assert_ok(schedule_of(t, "sm_90", cases[i].last, &schedule));
        assert_fails(schedule_of(t, "sm_90", cases[i].last + 1, &schedule), KGEN_ERROR_INVALID,
                     cases[i].cause);
        assert_contains(kgen_error_message(), "stage run on sm_90: tensor map 'tiles'");
        kg_template_free(t);
    }
}

static void only_nvidia_from_sm_90_has_them(void **state) {
    (void)state;
    static const char *const others[] = {"sm_89", "gfx950", "cpu"};
    kg_template *t = with_map("of: y, box: [1, 8]");
    kg_schedule schedule;
    assert_ok(schedule_of(t, "sm_120", 1, &schedule));
    for (int i = 0; i < KG_COUNT(others); i++)
        assert_fails(schedule_of(t, others[i], 1, &schedule), KGEN_ERROR_INVALID, "from sm_90 on");
    kg_template_free(t);
}

static void mistakes_in_the_manifest_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"box: 8", "'of' is missing"},
        {"of: w, box: 8", "no tensor or workspace buffer 'w'"},
        {"of: y", "'box' is missing"},
        {"of: y, box: 8", "the box has 1 sizes, and the shape 2"},
        {"of: z, box: 16", "give the map a 'shape' of up to 5"},
        {"of: z, shape: [1, 1, 1, 1, 1, 16], box: 16", "'shape' takes 1 to 5"},
        {"of: y, box: [1, 8], dtype: 2", "should be a word"},
        {"of: y, box: [1, 8], strides: 2", "strides"},
        {"of: y, box: [1, 8]}, Spare: {of: y, box: [1, 8]", "'Spare' is also a tensor or"},
    };
    kg_template *t;
    for (int i = 0; i < KG_COUNT(cases); i++) {
        assert_fails(kg_template_load(template_folder(manifest_of(cases[i][0]), ""), &t),
                     KGEN_ERROR_INVALID, cases[i][1]);
        assert_contains(kgen_error_message(), "kernel.yaml:1:");
    }
    const char *tested = text_of("%sgenerate: [{entry: run, grid: 1, block: 1, args: [tiles]}]",
                                 manifest_of("of: y, box: [1, 8]"));
    assert_fails(kg_template_load(template_folder(tested, ""), &t), KGEN_ERROR_INVALID,
                 "only the kernel's own stages");
}

static void empty_map_needs_no_room_and_no_alignment(void **state) {
    (void)state;
    kg_schedule schedule = {0};
    kg_template *t = with_map("of: spare, box: 4, when: n > 1");
    assert_ok(schedule_of(t, "sm_90", 1, &schedule));
    assert_true(schedule.maps[0].rank == 0 && schedule.workspace_bytes == 0);
    assert_ok(schedule_of(t, "sm_90", 2, &schedule));
    assert_true(schedule.maps[0].rank == 1 && schedule.workspace_bytes == 400);
    kg_template_free(t);

    t = with_map("of: z, shape: [n - 1, 16], box: [1, 16]");
    for (int n = 1; n <= 9; n++) {
        assert_ok(schedule_of(t, "sm_90", n, &schedule));
        assert_int_equal(schedule.maps[0].rank, n == 1 || n == 9 ? 0 : 2);
    }
    kg_template_free(t);

    t = with_map("of: y, box: [1, 8], when: p == 2");
    for (int p = 1; p <= 2; p++) {
        size_t alignment;
        kg_settings variant = variant_of(t, "sm_90", "n=1", text_of("p=%d", p));
        assert_ok(kg_tensor_alignment(t, 0, variant.slots, &alignment));
        assert_int_equal(alignment, p == 2 ? 16 : 2);
    }
    kg_template_free(t);
}

static void variants_whose_maps_differ_are_no_twins(void **state) {
    (void)state;
    static const char *const maps[] = {"of: y, box: [1, 8]",
                                       "of: y, box: [p, 8]",
                                       "of: y, box: [1, 8], swizzle: 32 * p",
                                       "of: y, box: [1, 8], l2_fetch: 64 * p",
                                       "of: y, shape: 8 * p, box: 8",
                                       "of: y, box: [1, 8], dtype: 'p == 1 ? f16 : u16'"};
    for (int i = 0; i < KG_COUNT(maps); i++) {
        kg_template *t = with_map(maps[i]);
        kg_settings a = variant_of(t, "sm_90", "n=1", "p=1"),
                    b = variant_of(t, "sm_90", "n=1", "p=2");
        bool are_twins;
        assert_ok(kg_are_twins(t, target_named("sm_90"), &a, &b, &are_twins));
        assert_int_equal(are_twins, i == 0);
        kg_template_free(t);
    }
}

static void kernel_must_take_a_grid_constant(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"KGEN_KERNEL run(const __grid_constant__ kgen::TensorMap m) {}", NULL},
        {"__global__ void run(__grid_constant__ CUtensorMap const m) {}", NULL},
        {"KGEN_KERNEL run(const kgen::TensorMap m) {}", "__grid_constant__ kgen::TensorMap'"},
        {"KGEN_KERNEL run(const kgen::TensorMap *m) {}", "'tiles', a tensor map"},
        {"__global__ void run(const CUtensorMap m) {}", "__grid_constant__ CUtensorMap'"}};
    if (!kg_libclang_open())
        skip();
    for (int i = 0; i < KG_COUNT(cases); i++) {
        kg_template *t =
            template_in(template_folder(manifest_of("of: y, box: [1, 8]"), cases[i][0]));
        kg_settings problem = variant_of(t, "sm_90", "n=1", "");
        assert_fails(kg_signature_check(t, target_named("sm_90"), &problem),
                     cases[i][1] ? KGEN_ERROR_INVALID : KGEN_OK, cases[i][1] ? cases[i][1] : "");
        kg_template_free(t);
    }
}

static void commands_show_them_and_no_map_is_copied(void **state) {
    (void)state;
    require_compiler(&kg_nvrtc);
    assert_contains(exits_with(0, shell("kgen list " MAPPED)).out, "[tile_rows, tile_cols]");
    assert_contains(exits_with(0, shell("kgen gen " MAPPED " rows=5 cols=8 --arch sm_90")).out,
                    "// Tensor map x_in: {\"of\": \"x\", \"dtype\": \"i32\", \"shape\": [5, 8], "
                    "\"box\": [16, 32], \"swizzle\": 128, \"l2_fetch\": 0}\n");
    assert_contains(
        exits_with(0, shell("kgen explain " MAPPED " rows=5 cols=8 --arch sm_90 --json")).out,
        "\"spill_bytes\": 0,");
    const char *folder =
        template_folder(manifest_of("of: y, box: [1, 8]"), "KGEN_KERNEL run(float *tiles) {}");
    assert_contains(shell("KGEN_LIBCLANG=absent kgen gen %s n=1 --arch sm_90 -o %s", folder,
                          scratch_path("out"))
                        .err,
                    "passes 'tiles' as tensor_map to parameter 1");
}

/* A device that writes down what it is given. */
typedef struct {
    void *buffer;
    int swizzle;
} fake_map;

static struct {
    int encodings, launches;
    fake_map taken[2][3];
} seen;

static kgen_status fake_load(kg_device *device, kg_bytes binary, const char *entry,
                             kg_function **function) {
    (void)device, (void)binary, (void)entry;
    *function = NULL;
    return KGEN_OK;
}

static void fake_unload(kg_device *device, kg_function *function) {
    (void)device, (void)function;
}

static kgen_status fake_encode(kg_device *device, const kg_tensor_map *map, kg_encoded_map *out) {
    (void)device;
    seen.encodings++;
    memcpy(out, &(fake_map){&seen, map->swizzle}, sizeof(fake_map));
    return KGEN_OK;
}

static kgen_status fake_aim(kg_device *device, kg_encoded_map *map, void *buffer) {
    (void)device;
    assert_int_equal((uintptr_t)map % KG_MAP_BYTES, 0);
    memcpy(map, &buffer, sizeof buffer);
    return KGEN_OK;
}

static kgen_status fake_launch(kg_device *device, const kg_function *function,
                               const kg_geometry *geometry, void **args, void *stream) {
    (void)device, (void)function, (void)geometry, (void)stream;
    for (int i = 0; i < 3; i++)
        memcpy(&seen.taken[seen.launches % 2][i], args[i], sizeof(fake_map));
    seen.launches++;
    return KGEN_OK;
}

static void plan_encodes_once_and_each_launch_aims(void **state) {
    (void)state;
    static const kg_device_ops ops = {.load = fake_load,
                                      .unload = fake_unload,
                                      .encode_map = fake_encode,
                                      .aim_map = fake_aim,
                                      .launch = fake_launch};
    static _Alignas(KG_WORKSPACE_ALIGNMENT) char memory[1024];
    require_compiler(&kg_nvrtc);
    kg_template *t = template_in(MAPPED);
    kg_device device = {&ops, .target = *target_named("sm_90")};
    kg_loader loader = {.device = &device};
    kg_choice choice = {KG_CHOSEN_FORCED, .variant = variant_of(t, "sm_90", "rows=1 cols=4", "")};
    kgen_plan *plan;
    assert_ok(kgen_store_open(&loader.store));
    assert_ok(kg_plan_build(&loader, t, &choice, &plan));

    void *tensors[3];
    kgen_call call = {tensors, 3, .workspace = memory, .workspace_bytes = 16};
    for (size_t round = 0; round < 4; round++) {
        char *x = memory + 256 + 16 * round, *extra = round % 2 ? NULL : x + 256, *y = x + 512;
        tensors[0] = x, tensors[1] = extra, tensors[2] = y;
        assert_ok(kgen_launch(plan, &call));
        const fake_map expected[2][3] = {{{x, 128}, {extra, extra ? 128 : 0}, {memory, 0}},
                                         {{memory, 128}, {extra, extra ? 128 : 0}, {y, 0}}};
        for (int i = 0; i < 6; i++) {
            assert_ptr_equal(seen.taken[i / 3][i % 3].buffer, expected[i / 3][i % 3].buffer);
            assert_int_equal(seen.taken[i / 3][i % 3].swizzle, expected[i / 3][i % 3].swizzle);
        }
    }
    tensors[2] = memory + 8;
    assert_fails(kgen_launch(plan, &call), KGEN_ERROR_INVALID, "must be aligned to 16 bytes");
    assert_true(seen.encodings == 5 && seen.launches == 8);
    kgen_plan_close(plan);
    kg_loader_clear(&loader);
    kgen_store_close(loader.store);
    kg_template_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_holds_to_the_last_unit),
        cmocka_unit_test(only_nvidia_from_sm_90_has_them),
        cmocka_unit_test(mistakes_in_the_manifest_are_named),
        cmocka_unit_test(empty_map_needs_no_room_and_no_alignment),
        cmocka_unit_test(variants_whose_maps_differ_are_no_twins),
        cmocka_unit_test(kernel_must_take_a_grid_constant),
        cmocka_unit_test(commands_show_them_and_no_map_is_copied),
        cmocka_unit_test(plan_encodes_once_and_each_launch_aims),
    };
    return run_test_group(tests);
}
