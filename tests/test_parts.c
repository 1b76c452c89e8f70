/* The parts that a manifest includes. */
#include "tests/support/manifests.h"

static const char *folder_with(const char *sections, const char *part) {
    const char *folder = template_folder(manifest_with(sections), "");
    add_template_file(folder, "part.yaml", part);
    return folder;
}

static void expect_refused(const char *folder, const char *cause) {
    kg_template *t;
    assert_fails(kg_template_load(folder, &t), KGEN_ERROR_INVALID, cause);
}

static kg_hash hash_of(const char *folder) {
    kg_template *t = template_in(folder);
    kg_hash hash = t->hash;
    kg_template_free(t);
    return hash;
}

static void part_takes_the_place_of_its_line(void **state) {
    (void)state;
    kg_template *t = template_in(folder_with(
        "options: {a: {values: [1, 2], default: 2}}\nlet:\n"
        "include: [part.yaml]\nparams: {q: {values: [3, 4], default: p + 1}}\n",
        "options: {b: {values: [2, 4], default: twice}}\nlet: {twice: 2 * a}\nparams: {p: [3]}\n"
        "stages: [{entry: early, source: k.cu, grid: 1, block: 1, args: [y]}]\n"));
    kg_settings variant = variant_of(t, "cpu", "n=1", NULL);
    assert_string_equal(settings_text(t, &variant, t->options), "a=2 b=4");
    assert_string_equal(settings_text(t, &variant, t->params), "p=3 q=4");
    assert_string_equal(t->stages.items[0].entry, "early");
    assert_contains(t->stages.items[0].place, "part.yaml:4");
    assert_string_equal(t->stages.items[1].entry, "run");
    kg_template_free(t);
}

static void parts_hash_as_the_whole_that_they_make(void **state) {
    (void)state;
    const char *top = "shapes: {tune: [n=1], check: [n=2]}\ninclude: [./part.yaml]\n";
    kg_hash whole = hash_of(folder_with("shapes: {tune: [n=1, n=3], check: [n=2]}\n", ""));
    kg_hash same = hash_of(folder_with(top, "\xEF\xBB\xBF# note\r\n\r\nshapes: {tune: [n=3]}\r\n"));
    kg_hash other = hash_of(folder_with(top, "shapes: {tune: [n=4]}\n"));
    assert_memory_equal(&whole, &same, sizeof whole);
    assert_memory_not_equal(&whole, &other, sizeof whole);
}

static void rename_changes_each_argument_of_a_part_once(void **state) {
    (void)state;
    const char *folder = folder_with("workspace: {w: {dtype: f32, shape: n}}\n"
                                     "include: [{file: part.yaml, rename: {y: w, W: y}}]\n",
                                     "include: [sub/inner.yaml]\n");
    add_template_file(folder, "sub/inner.yaml",
                      "stages: [{entry: f, source: k.cu, grid: 1, block: 1, args: [y, w, n]}]\n");
    kg_template *t = template_in(folder);
    assert_int_equal(t->stages.items[0].args[0].kind, KG_ARG_WORKSPACE);
    assert_int_equal(t->stages.items[0].args[1].kind, KG_ARG_POINTER);
    assert_int_equal(t->stages.items[1].args[0].kind, KG_ARG_POINTER);
    kg_template_free(t);
}

static void errors_name_the_file_and_line(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"[part.yaml]", "\nlet: {a: nothing}", "part.yaml:2: "},
        {"[part.yaml]", "\nname: other", "part.yaml:2: unknown key 'name'"},
        {"[part.yaml]", "- 1", "part.yaml:1: expected a mapping"},
        {"[part.yaml]", "", "part.yaml:1: the file is empty"},
        {"[part.yaml]", "dims: [m]", "part.yaml:1, unless both are lists or both are mappings"},
        {"[part.yaml]", "include: [part.yaml]", "part.yaml:1: part.yaml is already part"},
        {"[part.yaml]", "include: [kernel.yaml]", "part.yaml:1: kernel.yaml is already part"},
        {"[part.yaml, a/../part.yaml]", "let:", "kernel.yaml:1: part.yaml is already part"},
        {"[../part.yaml]", "", "kernel.yaml:1: '../part.yaml' is outside"},
        {"[absent.yaml]", "", "absent.yaml"},
        {"[kgen/absent.yaml]", "", "kernel.yaml:1: kgen has no file kgen/absent.yaml"},
        {"part.yaml", "", "kernel.yaml:1: expected a list"},
        {"[[part.yaml]]", "", "kernel.yaml:1: write FILE or"},
        {"[{file: part.yaml, rename: {x: y}}]", "let:", "no stage of the part is passed 'x'"}};
    for (int i = 0; i < KG_COUNT(cases); i++)
        expect_refused(folder_with(text_of("include: %s\n", cases[i][0]), cases[i][1]),
                       cases[i][2]);
}

static void repeated_name_gives_both_places(void **state) {
    (void)state;
    const char *folder = folder_with("let: {a: 1}\ninclude: [part.yaml]\n", "\nlet: {A: 2}");
    expect_refused(folder, text_of("part.yaml:2: 'A' is also given at %s/kernel.yaml:1", folder));
    folder = folder_with("params: {a: [1]}\ninclude: [part.yaml]\n", "\nlet: {a: 2}");
    expect_refused(folder, text_of("part.yaml:2: the name 'a' is already in use at "
                                   "%s/kernel.yaml:1",
                                   folder));
}

static const char *folder_of_many(int count, bool are_nested) {
    const char *list = are_nested ? "p0.yaml" : repeated("p%d.yaml, ", count);
    const char *folder = folder_with(text_of("include: [%s]\n", list), "");
    for (int i = 0; i < count; i++)
        add_template_file(folder, text_of("p%d.yaml", i),
                          are_nested && i + 1 < count ? text_of("include: [p%d.yaml]", i + 1)
                                                      : "let:");
    return folder;
}

static void limits_are_exact(void **state) {
    (void)state;
    kg_template_free(template_in(folder_of_many(KG_MAX_PARTS, false)));
    expect_refused(folder_of_many(KG_MAX_PARTS + 1, false), "more than 16 parts");
    kg_template_free(template_in(folder_of_many(KG_MAX_PART_DEPTH, true)));
    expect_refused(folder_of_many(KG_MAX_PART_DEPTH + 1, true), "p3.yaml:1: parts are nested");
    const char *rules = text_of("constraints: [%s]\n", repeated("1, ", 600));
    expect_refused(folder_with(text_of("%sinclude: [part.yaml]\n", rules), rules),
                   "more than 1024 items");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(part_takes_the_place_of_its_line),
        cmocka_unit_test(parts_hash_as_the_whole_that_they_make),
        cmocka_unit_test(rename_changes_each_argument_of_a_part_once),
        cmocka_unit_test(errors_name_the_file_and_line),
        cmocka_unit_test(repeated_name_gives_both_places),
        cmocka_unit_test(limits_are_exact),
    };
    return run_test_group(tests);
}
