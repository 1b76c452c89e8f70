/* For analysers: writes stages, each with all that it includes, as FOLDER/NUMBER/kgen_variant.cu.
 *
 *     write_sources FOLDER ARCH TEMPLATE[:SHAPE] ...
 *
 * A shape gives the stages of its default variant, and a bare template each of its stages. Those
 * that make and check data are plain code, and are written for `cpu` only. */
#include <string.h>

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
        const kg_target *target = target_named(argv[2]);
        char *shape = argv[i];
        kg_template *t = template_in(strsep(&shape, ":"));
        if (shape)
            visit_default_stages(t, target, shape, write_stage, argv[1]);
        else
            visit_each_stage(t, target, strcmp(argv[2], "cpu") ? KERNEL_STAGES : ALL_STAGES,
                             write_stage, argv[1], (bool[KG_MAX_STAGES]){false});
        kg_template_free(t);
    }
    return argc > 3 ? 0 : 2;
}
