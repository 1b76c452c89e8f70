/* A safetensors file past a limit is refused before it fills the memory. */
#include <string.h>
#include <unistd.h>

#include "tests/support/manifests.h"
#include "tuner/safetensors.h"

static kg_arena arena;

static kgen_status read_path(const char *path) {
    kg_named_tensor *tensors;
    int count;
    kg_arena_free(&arena);
    return kg_safetensors_read(&arena, path, &tensors, &count);
}

static const char *file_of(uint64_t length, const char *header) {
    char *data = text_of("12345678%s", header);
    size_t size = strlen(data);
    memcpy(data, &length, sizeof length);
    assert_ok(kg_file_write(scratch_path("."), "in", (kg_bytes){data, size}));
    return scratch_path("in");
}

static void a_bad_length_is_refused_unread(void **state) {
    (void)state;
    const char *path = file_of(KG_MAX_HEADER_BYTES + 1, "{}");
    assert_fails(read_path(path), KGEN_ERROR_INVALID, "is not a safetensors file");
    assert_null(arena.latest);
    assert_int_equal(truncate(path, (off_t)2 * KG_MAX_HEADER_BYTES), 0);
    assert_fails(read_path(path), KGEN_ERROR_INVALID, "header over the limit");
    assert_null(arena.latest);
    assert_fails(read_path("/dev/zero"), KGEN_ERROR_INVALID, "not a regular file");
}

static kgen_status read_nested(int levels) {
    const char *header =
        text_of("{\"__metadata__\":%s%s}", repeated("[", levels - 1), repeated("]", levels - 1));
    return read_path(file_of(strlen(header), header));
}

static void the_header_nests_2048_levels(void **state) {
    (void)state;
    assert_ok(read_nested(2048));
    assert_fails(read_nested(2049), KGEN_ERROR_INVALID, "maximum parsing depth");
    kg_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_length_is_refused_unread),
        cmocka_unit_test(the_header_nests_2048_levels),
    };
    return run_test_group(tests);
}
