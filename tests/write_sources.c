/* For analysers: writes every stage of some templates, with all that it includes, as
 * FOLDER/NUMBER/kgen_variant.cu.
 *
 *     write_sources FOLDER ARCH TEMPLATE ... */
#include "tests/support/manifests.h"
#include "tests/support/stages.h"

static void write_stage(void *context, const kg_unit *unit, const kg_geometry *geometry,
                        const kg_target *target) {
    static int count;
    (void)geometry, (void)target;
    const char *folder = text_of("%s/%d", (const char *)context, count++);
    for (int i = 0; i < unit->file_count; i++)
        assert_ok(kg_file_write(folder, unit->files[i].name, unit->files[i].text));
}

int main(int argc, char **argv) {
    for (int i = 3; i < argc; i++) {
        bool reached[KG_MAX_STAGES] = {false};
        kg_template *t = template_in(argv[i]);
        visit_each_stage(t, target_named(argv[2]), ALL_STAGES, write_stage, argv[1], reached);
        kg_template_free(t);
    }
    return argc > 3 ? 0 : 2;
}
