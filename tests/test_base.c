/* Arenas, files, hashes, messages and random numbers. */
#include <limits.h>
#include <string.h>

#include "base/hash.h"
#include "base/random.h"
#include "tests/support/manifests.h"

static void arena_gives_zeroed_aligned_memory_or_null(void **state) {
    (void)state;
    const char *bytes = kg_arena_array(&test_arena, 33, 3);
    assert_memory_equal(bytes, (char[99]){0}, 99);
    assert_int_equal((uintptr_t)bytes % _Alignof(max_align_t), 0);
    assert_null(kg_arena_array(&test_arena, SIZE_MAX / 2 + 1, 2));
    assert_null(kg_arena_array(&test_arena, SIZE_MAX - 1, 1));
}

static void file_is_read_back_up_to_a_limit(void **state) {
    (void)state;
    kg_bytes read;
    assert_ok(kg_file_write(scratch_path("a"), "b/c", (kg_bytes){"x\0y", 3}));
    assert_ok(kg_file_read(&test_arena, scratch_path("a/b/c"), 3, &read));
    assert_int_equal(read.size, 3);
    assert_memory_equal(read.data, "x\0y", 4);
    assert_fails(kg_file_read(&test_arena, scratch_path("a/b/c"), 2, &read), KGEN_ERROR_INVALID,
                 "has 3 bytes; the limit is 2");
}

static void file_errors_name_the_path_and_cause(void **state) {
    (void)state;
    kg_bytes bytes = {"", 0};
    const char *file = scratch_file("plain", "");
    assert_fails(kg_file_write(file, "below", bytes), KGEN_ERROR_SYSTEM, "plain/below: Not a dir");
    assert_fails(kg_file_write(file, repeated("x", PATH_MAX), bytes), KGEN_ERROR_INVALID, "longer");
    assert_fails(kg_file_read(&test_arena, scratch_path("absent"), 9, &bytes), KGEN_ERROR_INVALID,
                 "absent: No such file");
    assert_fails(kg_file_read(&test_arena, scratch_path(""), 9, &bytes), KGEN_ERROR_INVALID,
                 "not a regular file");
}

static const char *hash_of(const char *first, const char *second) {
    kg_hash hash = {""};
    kg_hash_add_text(&hash, first);
    kg_hash_add_text(&hash, second);
    return text_of("%s", hash.hex);
}

static void hash_depends_on_order_and_on_where_pieces_end(void **state) {
    (void)state;
    assert_string_not_equal(hash_of("ab", "c"), hash_of("a", "bc"));
    assert_string_not_equal(hash_of("a", "b"), hash_of("b", "a"));
    /* Databases hold these, so a change here needs a new format version. */
    assert_string_equal(hash_of("a", "b"), "2705225e5946e5625dbc9d68a8c20c91");
}

static void long_message_keeps_its_prefix(void **state) {
    (void)state;
    kg_set_message("%s", repeated("x", 2 * KG_MESSAGE_BYTES));
    kg_prefix_message("line %d", 7);
    assert_int_equal(strlen(kgen_error_message()), KG_MESSAGE_BYTES - 1);
    assert_memory_equal(kgen_error_message(), "line 7: xx", 10);
}

static void random_order_is_a_permutation_and_plain_for_seed_0(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        int order[64], moved = 0;
        uint64_t random = seed, seen = 0;
        kg_random_order(&random, order, 64);
        for (int i = 0; i < 64; i++) {
            seen |= UINT64_C(1) << order[i];
            moved += order[i] != i;
        }
        assert_int_equal(seen, UINT64_MAX);
        assert_int_equal(moved > 0, seed != 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_gives_zeroed_aligned_memory_or_null),
        cmocka_unit_test(file_is_read_back_up_to_a_limit),
        cmocka_unit_test(file_errors_name_the_path_and_cause),
        cmocka_unit_test(hash_depends_on_order_and_on_where_pieces_end),
        cmocka_unit_test(long_message_keeps_its_prefix),
        cmocka_unit_test(random_order_is_a_permutation_and_plain_for_seed_0),
    };
    return run_test_group(tests);
}
