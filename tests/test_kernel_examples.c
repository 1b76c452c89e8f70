/* The templates under examples/, used as a user would use them. */
#include "tests/support/command.h"
#include "tests/support/manifests.h"

static const struct {
    const char *folder, *unusual; /* a variant that takes the paths that the default does not */
} examples[] = {{"examples/conv2d", "block_x=16,tile_x=3,tile_y=4,padding=1,read_only=1"},
                {"examples/accumulate", "block=64,columns=2,run=8,merge=1"}};

static void check_on(const char *arch) {
    for (int i = 0; i < KG_COUNT(examples); i++) {
        const char *check = text_of("kgen check %s --arch %s", examples[i].folder, arch);
        exits_with(0, shell("%s --trials 3", check));
        exits_with(0, shell("%s --trials 1 --variant %s", check, examples[i].unusual));
    }
}

static void their_variants_are_right_on_cpu(void **state) {
    (void)state;
    check_on("cpu");
}

static void their_variants_are_right_on_cpu64(void **state) {
    (void)state;
    check_on("cpu64");
}

static void compile_for(const char *arch) {
    require_compiler(kg_compiler_for(target_named(arch)));
    for (int i = 0; i < KG_COUNT(examples); i++) {
        ran tuned = exits_with(0, shell("kgen tune %s --arch %s --estimate --trials 1 --variant %s "
                                        "--json",
                                        examples[i].folder, arch, examples[i].unusual));
        assert_string_equal(printed(tuned, "verified"), "cpu");
    }
}

static void they_compile_for_sm_90(void **state) {
    (void)state;
    compile_for("sm_90");
}

static void they_compile_for_gfx950(void **state) {
    (void)state;
    compile_for("gfx950");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(their_variants_are_right_on_cpu),
        cmocka_unit_test(their_variants_are_right_on_cpu64),
        cmocka_unit_test(they_compile_for_sm_90),
        cmocka_unit_test(they_compile_for_gfx950),
    };
    return run_test_group(tests);
}
