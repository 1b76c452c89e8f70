/* kgen run, and the safetensors files that it reads and writes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/test_templates.h"
#include "tuner/safetensors.h"

/* Headers are written with ' for ". */
#define ENTRY(name, dtype, shape, offsets)                                                         \
    "'" name "':{'dtype':'" dtype "','shape':[" shape "],'data_offsets':[" offsets "]}"
#define X_ENTRY ENTRY("x", "F32", "3", "0,12")
#define CALLS_ENTRY ENTRY("calls", "I32", "1", "12,16")
#define GOOD_HEADER "{'__metadata__':{'by':'a test'}," X_ENTRY "," CALLS_ENTRY "}"

static const struct {
    float x[3];
    int32_t calls;
} body = {{1, 2, 3}, 41};

static kg_bytes file_with(const char *header) {
    uint64_t length = strlen(header);
    size_t size = sizeof length + length + sizeof body;
    char *data = kg_arena_array(&test_arena, size, 1);
    assert_non_null(data);
    memcpy(data, &length, sizeof length);
    for (size_t i = 0; i < length; i++)
        data[sizeof length + i] = (char)(header[i] == '\'' ? '"' : header[i]);
    memcpy(data + sizeof length + length, &body, sizeof body);
    return (kg_bytes){data, size};
}

static const char *input_with(const char *header) {
    assert_ok(kg_file_write(scratch_path("."), "in", file_with(header)));
    return scratch_path("in");
}

static const char *run_scale(const char *header, const char *output) {
    return text_of("kgen run " SCALE " n=3 counted=1 --arch cpu --input %s --output %s",
                   input_with(header), output);
}

static void assert_outputs(const char *path, float factor) {
    kg_bytes file;
    kg_named_tensor *tensors;
    int count;
    assert_ok(kg_file_read(&test_arena, path, 1000, &file));
    const char *header = "{'y':{'dtype':'F32','shape':[3],'data_offsets':[0,12]}," CALLS_ENTRY "}";
    assert_memory_equal(file.data + 8, file_with(header).data + 8, strlen(header));
    assert_ok(kg_safetensors_parse(&test_arena, path, file, &tensors, &count));
    assert_int_equal(count, 2);
    assert_int_equal(((const char *)tensors[0].data - file.data) % 8, 0);
    assert_memory_equal(tensors[0].data, ((float[]){factor, 2 * factor, 3 * factor}), 12);
    assert_memory_equal(tensors[1].data, &(int32_t){42}, 4);
}

static void outputs_and_in_place_tensors_are_written(void **state) {
    (void)state;
    const char *out = scratch_path("out"), *run = run_scale(GOOD_HEADER, out);
    ran first = exits_with(0, shell("%s factor=5 --variant label=3 --json", run));
    assert_string_equal(printed(first, "chosen"), "forced");
    assert_string_equal(printed(first, "variant.label"), "3");
    assert_outputs(out, 5);
    assert_contains(exits_with(0, shell("KGEN_CLANG=/nonexistent %s", run)).err, "default, stored");
    assert_outputs(out, 2);
}

static void an_output_may_be_a_link_a_pipe_or_the_input(void **state) {
    (void)state;
    const char *target = scratch_file("target", "earlier"), *link = scratch_path("link");
    exits_with(0, shell("ln -s target %s && chmod 600 %s", link, target));
    exits_with(0, shell("%s && test -L %s", run_scale(GOOD_HEADER, link), link));
    assert_outputs(target, 2);
    assert_string_equal(shell("stat -c %%a %s", target).out, "600\n");
    exits_with(0, shell("%s factor=3 | cat >%s", run_scale(GOOD_HEADER, "/dev/stdout"), target));
    assert_outputs(target, 3);
    exits_with(0, shell("%s", run_scale(GOOD_HEADER, scratch_path("in"))));
    assert_outputs(scratch_path("in"), 2);
}

static void a_bad_input_file_names_its_fault_and_loses_no_output(void **state) {
    (void)state;
    static const struct {
        const char *header, *cause;
    } cases[] = {
        {"", "bad header"},
        {"[]", "not a JSON object"},
        {"{" X_ENTRY, "bad header"},
        {"{" X_ENTRY "," X_ENTRY "}", "duplicate"},
        {"{'x':3}", "tensor 'x'"},
        {"{" X_ENTRY "}", "no tensor 'calls'"},
        {"{" ENTRY("x", "I32", "3", "0,12") "}", "is i32 [3], but the arguments make it f32 [3]"},
        {"{" ENTRY("x", "F32", "1,3", "0,12") "}", "is f32 [1, 3]"},
        {"{" ENTRY("x", "F32", "4", "0,16") "}", "is f32 [4]"},
        {"{" ENTRY("x", "C64", "3", "0,12") "}", "C64 is not supported"},
        {"{" ENTRY("x", "F32", "-3", "0,12") "}", "impossible size"},
        {"{" ENTRY("x", "F32", "4294967296,4294967296", "0,0") "}", "impossible size"},
        {"{" ENTRY("x", "F32", "1,1,1,1,1,1,1,1,3", "0,12") "}", "up to 8 sizes"},
        {"{" ENTRY("x", "F32", "3", "0,8") "}", "do not span"},
        {"{" ENTRY("x", "F32", "3", "-4,8") "}", "do not span"},
        {"{" ENTRY("x", "F32", "3", "8,20") "}", "ends before its data"},
        {"{" ENTRY("baias", "F32", "3", "0,12") "}", "'baias' is not an input"},
        {"{" ENTRY("y", "F32", "3", "0,12") "}", "'y' is not an input"},
    };
    const char *out = scratch_file("kept", "earlier");
    for (int i = 0; i < KG_COUNT(cases); i++) {
        ran result = exits_with(2, shell("%s", run_scale(cases[i].header, out)));
        assert_contains(result.err, scratch_path("in"));
        assert_contains(result.err, cases[i].cause);
    }
    const char *run = text_of("kgen run " SCALE " n=3 --arch cpu -o %s --input", out);
    assert_contains(exits_with(2, shell("%s %s", run, input_with(GOOD_HEADER))).err, "only when");
    assert_contains(exits_with(2, shell("%s %s", run, scratch_path("absent"))).err, "absent");
    assert_string_equal(shell("cat %s", out).out, "earlier");
}

static void a_failed_launch_or_write_loses_no_output(void **state) {
    (void)state;
    const char *out = scratch_file("alone/out", "earlier");
    const char *in = input_with("{" X_ENTRY "," ENTRY("total", "F32", "3", "0,12") "}");
    ran overrun = exits_with(1, shell("kgen run " FAULTY
                                      " n=3 --arch cpu --variant flaw=overrun --input %s -o %s",
                                      in, out));
    assert_contains(overrun.err, "past the end of 'y'");

    /* A limit on the size of files stands for a full disk. */
    enum { LARGE = 1 << 20 };
    kg_named_tensor x = {
        "x",
        {true, false, &kg_dtypes[0], {LARGE}, 1, LARGE, .bytes = LARGE * sizeof(float)},
        kg_arena_array(&test_arena, LARGE, sizeof(float))};
    assert_ok(kg_safetensors_write(in, &x, 1));
    ran full = exits_with(1, shell("trap '' XFSZ; ulimit -f 2000; kgen run " SCALE
                                   " n=%d --arch cpu --input %s -o %s",
                                   LARGE, in, out));
    assert_contains(full.err, "cannot write");
    assert_string_equal(shell("cat %s", out).out, "earlier");
    assert_string_equal(shell("ls -A %s", scratch_path("alone")).out, "out\n");
    assert_contains(exits_with(1, shell("%s", run_scale(GOOD_HEADER, scratch_path("no/out")))).err,
                    "cannot write");
}

/* Each file is on the heap at its exact size, so the sanitizers see any read past its end. */
static kgen_status parse_copy(kg_bytes good, size_t size, uint64_t *damage) {
    char *data = malloc(size + !size);
    assert_non_null(data);
    memcpy(data, good.data, size);
    if (damage)
        data[kg_random_below(damage, (int)size)] = "0189-,:[]{}\"\xff"[kg_random_below(damage, 14)];
    kg_arena arena = {0};
    kg_named_tensor *tensors;
    int count;
    kgen_status status =
        kg_safetensors_parse(&arena, "file", (kg_bytes){data, size}, &tensors, &count);
    for (int i = 0; status == KGEN_OK && i < count; i++)
        assert_in_range((const char *)tensors[i].data - data, 8, size - tensors[i].layout.bytes);
    kg_arena_free(&arena);
    free(data);
    return status;
}

static void cut_or_damaged_files_are_never_read_out_of_bounds(void **state) {
    (void)state;
    kg_bytes good = file_with(GOOD_HEADER);
    assert_ok(parse_copy(good, good.size, NULL));
    for (size_t size = 0; size < good.size; size++)
        assert_fails(parse_copy(good, size, NULL), KGEN_ERROR_INVALID, "file");
    for (uint64_t round = 0, seed = 1; round < 3000; round++)
        assert_in_range(parse_copy(good, good.size, &seed), KGEN_OK, KGEN_ERROR_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_and_in_place_tensors_are_written),
        cmocka_unit_test(an_output_may_be_a_link_a_pipe_or_the_input),
        cmocka_unit_test(a_bad_input_file_names_its_fault_and_loses_no_output),
        cmocka_unit_test(a_failed_launch_or_write_loses_no_output),
        cmocka_unit_test(cut_or_damaged_files_are_never_read_out_of_bounds),
    };
    return run_test_group(tests);
}
