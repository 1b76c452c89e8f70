/* The kernels that test a problem are compiled before anyone waits for them. */
#include "tests/support/command.h"
#include "tests/support/manifests.h"
#include "tests/support/test_templates.h"
#include "tuner/tools.h"
#include "tuner/verifier.h"

static void a_verifier_needs_nothing_that_was_not_compiled(void **state) {
    (void)state;
    static const char *const templates[] = {SCALE, "topk"};
    for (int i = 0; i < KG_COUNT(templates); i++) {
        const char *db = scratch_path(text_of("%d.db", i));
        kg_session s;
        kg_settings problem;
        kg_fixture fixture;
        kg_verifier *verifier;
        assert_ok(kg_session_open(templates[i], "cpu", db, &s));
        assert_ok(kg_problem_parse(s.t, &s.device->target, s.t->check_shapes.items[0], &problem));
        kg_tools_compile(&s, &problem, 3);
        const char *compiled = query(db, "SELECT count(*) FROM binaries");
        assert_ok(kg_fixture_open(&s, &problem, 0, &fixture));
        assert_ok(kg_verifier_open(&fixture, &verifier));
        assert_string_equal(query(db, "SELECT count(*) FROM binaries"), compiled);
        kg_verifier_close(verifier);
        kg_fixture_close(&fixture);
        kg_session_close(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_verifier_needs_nothing_that_was_not_compiled),
    };
    return run_test_group(tests);
}
