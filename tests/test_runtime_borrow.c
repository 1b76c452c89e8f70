/* What a shape takes from its neighbours when stages state their matrix work. The CPU target has 4
 * multiprocessors, so a launch takes ceil(tiles / 4) * tile on paper. */
#include "runtime/choice.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/planting.h"

static const char *tiled_template(const char *tile_default, const char *cost) {
    const char *sections =
        text_of("params:\n  tile: {values: [4, 5, 6, 7, 8, 10, 16], default: \"%s\"}\n"
                "  depth: [1, 2, 3]\n"
                "constraints: [prefer: tile < n / 2]\n"
                "stages: [{entry: run, grid: \"ceil_div(n, tile)\", block: 32, args: [y, depth],"
                " cost: {%s: \"ceil_div(n, tile) * tile\"}}]",
                tile_default, cost);
    return template_folder(manifest_with(sections), "TILE");
}

static const char *choice_for(const char *folder, const planted *records, int count, int n) {
    static int databases;
    const char *paths[2];
    int layers = 0; /* a database for each, so that a wrong result removes no winner */
    for (; layers < count && records[layers].arguments; layers++) {
        planted record = records[layers];
        record.template_name = folder;
        record.device = "cpu";
        paths[layers] = scratch_path(text_of("%d.db", databases++));
        assert_ok(plant(paths[layers], record));
    }
    kg_template *t = template_in(folder);
    kg_device *device;
    kgen_store *store;
    kg_settings problem;
    kg_choice choice;
    assert_ok(kg_device_open("cpu", &device));
    assert_ok(kgen_store_open(&store));
    for (int i = 0; i < layers; i++)
        assert_ok(kgen_store_add(store, paths[i], KGEN_DATABASE_SHIPPED));
    assert_ok(kg_problem_parse(t, &device->target, text_of("n=%d", n), &problem));
    assert_ok(kg_choose(store, t, device, &problem, &choice));
    const char *text =
        text_of("%s %s", kg_chosen_names[choice.how], settings_text(t, &choice.variant, t->params));
    kgen_store_close(store);
    kg_device_close(device);
    kg_template_free(t);
    return text;
}

#define EVEN_TILE "ceil_div(n, 4)"
#define AT(shape, variant) .arguments = (shape), .params = (variant)
#define DEEP_AT_16 AT("n=16", "tile=4 depth=2"), .gain = 1.1

static void the_stated_work_ranks_neighbours_and_the_default(void **state) {
    (void)state;
    require_compiler(kg_compiler_for(target_named("cpu")));
    static const struct {
        planted records[2];
        int n;
        const char *choice;
    } cases[] = {
        {{{DEEP_AT_16}}, 16, "exact tile=4 depth=2"},
        {{{DEEP_AT_16}}, 15, "nearest tile=4 depth=2"},
        /* A fifth tile would take a second round. */
        {{{DEEP_AT_16}}, 17, "adapted tile=5 depth=2"},
        {{{DEEP_AT_16}}, 32, "nearest tile=4 depth=2"},
        {{{AT("n=16", "tile=4")}}, 17, "default tile=5 depth=1"},
        /* Its own tile is not preferred here, so only its depth carries over. */
        {{{AT("n=40", "tile=16 depth=3"), .gain = 1.1}}, 28, "adapted tile=7 depth=3"},
        /* The second closest gained more. */
        {{{DEEP_AT_16}, {AT("n=32", "tile=8 depth=3"), .gain = 1.5}}, 20, "adapted tile=5 depth=3"},
        {{{DEEP_AT_16}, {AT("n=18", "tile=5 depth=2"), .is_wrong = true}},
         17,
         "default tile=5 depth=1"},
        /* What is wrong lends nothing. */
        {{{AT("n=32", "tile=8 depth=3"), .gain = 1.5},
          {AT("n=30", "tile=8 depth=3"), .is_wrong = true}},
         20,
         "default tile=5 depth=1"},
        {{{DEEP_AT_16, .is_estimate = true}}, 17, "nearest tile=4 depth=2"},
    };
    const char *folder = tiled_template(EVEN_TILE, "matrix");
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_string_equal(choice_for(folder, cases[i].records, 2, cases[i].n), cases[i].choice);
}

static void with_no_matrix_work_the_nearest_winner_stands(void **state) {
    (void)state;
    assert_string_equal(
        choice_for(tiled_template(EVEN_TILE, "bytes"), &(planted){DEEP_AT_16}, 1, 17),
        "nearest tile=4 depth=2");
}

static void constant_defaults_make_no_new_variant(void **state) {
    (void)state;
    planted winner = {AT("n=40", "tile=16 depth=3"), .gain = 1.5};
    assert_string_equal(choice_for(tiled_template("7", "matrix"), &winner, 1, 28),
                        "default tile=7 depth=1");
}

/* The winner has no binary either, so the error tells which variant was wanted. */
static void with_no_compiler_the_nearest_winner_stands(void **state) {
    (void)state;
    const char *folder = template_folder(
        manifest_with("params: {tile: {values: [4, 5], default: \"" EVEN_TILE "\"}}\nstages:\n"
                      "  - {entry: of_four, when: tile == 4, grid: \"ceil_div(n, 4)\", block: 32,"
                      " args: [y], cost: {matrix: n}}\n"
                      "  - {entry: of_five, when: tile == 5, grid: 4, block: 32, args: [y],"
                      " cost: {matrix: n}}"),
        "");
    const char *path = scratch_path("bare.db");
    assert_ok(plant(path, (planted){folder, "cpu", AT("n=16", "tile=4")}));
    ran explained =
        shell("KGEN_CLANG=/nonexistent kgen explain %s n=17 --arch cpu --db %s", folder, path);
    assert_contains(explained.err, "no database has a binary of of_four");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stated_work_ranks_neighbours_and_the_default),
        cmocka_unit_test(with_no_matrix_work_the_nearest_winner_stands),
        cmocka_unit_test(constant_defaults_make_no_new_variant),
        cmocka_unit_test(with_no_compiler_the_nearest_winner_stands),
    };
    return run_test_group(tests);
}
