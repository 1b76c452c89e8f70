/* Reads a workload, with and without values on the command line. Its problems must be legal, and
 * all different. */
#include "cli/workload.h"

#include <string.h>

#include "backend/targets.h"
#include "cli/problems.h"
#include "tests/fuzz/harness.h"

static void expand(const cli_line *line) {
    static kg_template *t;
    const kg_target *target;
    cli_problems problems;
    require(t || kg_template_load("tests/templates/shapes", &t) == KGEN_OK);
    require(kg_target_find("cpu", &target) == KGEN_OK);
    if (!accepted(cli_expand_problems(line, t, target, &t->check_shapes, &problems)))
        return;
    require(problems.count > 0);
    for (const kg_settings *p = problems.items; p < problems.items + problems.count; p++) {
        kg_settings again;
        kg_settings_text text;
        require(kg_problem_parse(t, target, cli_problem_text(t, p, &text), &again) == KGEN_OK);
        require(memcmp(again.slots, p->slots, sizeof again.slots) == 0);
        for (const kg_settings *earlier = problems.items; earlier < p; earlier++)
            require(memcmp(earlier->slots, p->slots, sizeof p->slots) != 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    kg_arena arena = {0};
    char *pairs[] = {"format=mxfp4,bf16", "alpha=2"};
    const char *path = fuzz_file(&arena, "shapes.csv", data, size), *const * names;
    expand(&(cli_line){&arena, .workload = path});
    expand(&(cli_line){&arena, .workload = path, .pairs = pairs, .pair_count = KG_COUNT(pairs)});
    if (accepted(cli_workload_builtins(&arena, path, &names)))
        require(kg_is_builtin(names[0]));
    kg_arena_free(&arena);
    return 0;
}
