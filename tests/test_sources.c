/* A template's files, and what they include. */
#include <string.h>

#include "tests/support/manifests.h"

/* Each name is followed by its text, and NULL ends the list. */
static const char *folder_with(const char *source, const char *const *files) {
    const char *folder = template_folder(manifest_with(""), source);
    for (; *files; files += 2)
        add_template_file(folder, files[0], files[1]);
    return folder;
}

static const char *text_in(const kg_unit *unit, const char *name) {
    for (int i = 0; i < unit->file_count; i++)
        if (strcmp(unit->files[i].name, name) == 0)
            return unit->files[i].text.data;
    return NULL;
}

static void includes_are_followed_and_spelled_from_the_top(void **state) {
    (void)state;
    const char *const files[] = {
        "sub/a.cuh",
        "#include \"b.cuh\"\n#include \"../top.cuh\"\n#include \"kgen/testing.cuh\"\n",
        "sub/b.cuh",
        "#include \"a.cuh\"\n#include \"top.cuh\"\n",
        "top.cuh",
        "",
        "unused.cuh",
        "",
        NULL};
    kg_template *t = template_in(
        folder_with(" # include \"./sub//a.cuh\" // x\r\n#include \"absent.h\"\n", files));
    kg_unit unit;
    assert_ok(generate_unit(t, "cpu", "n=1", NULL, &unit));
    assert_contains(text_in(&unit, "k.cu"), " # include \"sub/a.cuh\" // x\n#error \"absent.h\"");
    assert_contains(text_in(&unit, "sub/a.cuh"), "\"sub/b.cuh\"\n#include \"top.cuh\"");
    assert_contains(text_in(&unit, "sub/b.cuh"), "\"sub/a.cuh\"\n#include \"top.cuh\"");
    assert_non_null(text_in(&unit, "top.cuh"));
    assert_non_null(text_in(&unit, "kgen/testing.cuh"));
    assert_null(text_in(&unit, "unused.cuh"));
    kg_template_free(t);
}

static void expect_refused(const char *folder, const char *cause) {
    kg_template *t;
    assert_fails(kg_template_load(folder, &t), KGEN_ERROR_INVALID, cause);
}

static void include_cannot_leave_the_folder(void **state) {
    (void)state;
    const char *const names[] = {"../outside.h", "a/../../outside.h",
                                 scratch_file("outside.h", "")};
    for (int i = 0; i < KG_COUNT(names); i++)
        expect_refused(template_folder(manifest_with(""), text_of("\n#include \"%s\"", names[i])),
                       text_of("k.cu:2: '%s' is outside the template's folder", names[i]));
}

static void include_that_compilers_would_resolve_differently_is_refused(void **state) {
    (void)state;
    const char *const files[] = {"sub/a.h", "#include \"../b.h\"", "sub/b.h", "", "b.h", "", NULL};
    expect_refused(folder_with("#include \"sub/a.h\"", files), "sub/a.h:1: sub/b.h hides b.h");
}

static void utf16_source_is_refused(void **state) {
    (void)state;
    const char *folder = template_folder(manifest_with(""), "");
    assert_ok(kg_file_write(folder, "k.cu", (kg_bytes){"\xff\xfei\0n\0t\0", 8}));
    expect_refused(folder, "k.cu has a zero byte; save it as UTF-8");
}

static void number_of_files_is_limited(void **state) {
    (void)state;
    const char *folder =
        template_folder(manifest_with(""), repeated("#include \"%d.h\"\n", KG_MAX_FILES));
    for (int i = 0; i < KG_MAX_FILES; i++)
        add_template_file(folder, text_of("%d.h", i), "");
    expect_refused(folder, "more than 128 source files");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(includes_are_followed_and_spelled_from_the_top),
        cmocka_unit_test(include_cannot_leave_the_folder),
        cmocka_unit_test(include_that_compilers_would_resolve_differently_is_refused),
        cmocka_unit_test(utf16_source_is_refused),
        cmocka_unit_test(number_of_files_is_limited),
    };
    return run_test_group(tests);
}
