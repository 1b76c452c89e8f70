#include "tests/support/manifests.h"

#include <stdio.h>
#include <string.h>

#include "backend/targets.h"
#include "gen/unit.h"

const char *manifest_with(const char *sections) {
    static const char *const minimal[][2] = {
        {"name", "small"},
        {"source", "k.cu"},
        {"dims", "{n: {}}"},
        {"tensors", "{y: {dtype: f32, shape: [n], role: out}}"},
        {"stages", "[{entry: run, grid: 1, block: 32, args: [y]}]"}};
    const char *lines = text_of("\n%s\n", sections);
    for (int i = 0; i < KG_COUNT(minimal); i++)
        if (!strstr(lines, text_of("\n%s:", minimal[i][0])))
            lines = text_of("%s%s: %s\n", lines, minimal[i][0], minimal[i][1]);
    return lines + 1;
}

void add_template_file(const char *folder, const char *name, const char *text) {
    assert_ok(kg_file_write(folder, name, (kg_bytes){text, strlen(text)}));
}

const char *template_folder(const char *manifest, const char *source) {
    static int made;
    const char *folder = scratch_path(text_of("template%d", made++));
    add_template_file(folder, KG_MANIFEST_NAME, manifest);
    add_template_file(folder, "k.cu", source);
    return folder;
}

kg_template *template_in(const char *folder) {
    kg_template *t;
    assert_ok(kg_template_load(folder, &t));
    return t;
}

kg_template *template_with(const char *sections, const char *source) {
    return template_in(template_folder(manifest_with(sections), source));
}

void require_compiler(const kg_compiler *compiler) {
    const char *identity;
    if (compiler->identify(&identity) != KGEN_OK) {
        print_message("skipped: %s\n", kgen_error_message());
        skip();
    }
}

const kg_target *target_named(const char *arch) {
    const kg_target *target;
    assert_ok(kg_target_find(arch, &target));
    return target;
}

kg_settings variant_of(const kg_template *t, const char *arch, const char *arguments,
                       const char *params) {
    kg_settings problem, variant;
    assert_ok(kg_problem_parse(t, target_named(arch), arguments, &problem));
    assert_ok(kg_variant_parse(t, target_named(arch), &problem, params, &variant));
    return variant;
}

kgen_status generate_unit(const kg_template *t, const char *arch, const char *arguments,
                          const char *params, kg_unit *unit) {
    kg_settings variant = variant_of(t, arch, arguments, params);
    kg_schedule schedule;
    assert_ok(kg_schedule_stages(t, &t->stages, target_named(arch), variant.slots, &schedule));
    return kg_unit_generate(&test_arena, t, schedule.stages[0], &schedule.geometries[0],
                            target_named(arch), variant.slots, unit);
}

const char *settings_text(const kg_template *t, const kg_settings *s, kg_slots slots) {
    kg_settings_text text;
    return text_of("%s", kg_settings_format(t, s, slots, KG_STYLE_PLAIN, &text));
}

const char *repeated(const char *format, int count) {
    char *text = kg_arena_array(&test_arena, (size_t)count + 1, strlen(format) + 10), *at = text;
    assert_non_null(text);
    for (int i = 0; i < count; i++)
        at += sprintf(at, format, i);
    return text;
}
