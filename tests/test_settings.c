/* key=value text, defaults and constraints. */
#include "tests/support/manifests.h"

static const char sections[] =
    "options:\n"
    "  dtype: {values: [f32, f16], default: f32}\n"
    "  fast: {values: [false, true], default: false, when: dtype == f16}\n"
    "dims:\n"
    "  n: {max: 1000}\n"
    "  stride: {default: 2 * n}\n"
    "scalars:\n"
    "  eps: {default: 1e-6, min: 0}\n"
    "params:\n"
    "  path: [whole, split]\n"
    "  parts: {values: [2, 4, 8], default: 4, when: path == split}\n"
    "  lanes: {values: [32, 64], default: target.wave}\n"
    "constraints:\n"
    "  - {require: stride >= n, message: '100%s of a row must fit'}\n"
    "  - path == whole || parts <= n\n"
    "  - prefer: lanes == target.wave\n";

static int load(void **state) {
    *state = template_with(sections, "");
    return 0;
}

static int unload(void **state) {
    kg_template_free(*state);
    return 0;
}

static void arguments_are_read_and_completed(void **state) {
    static const char *const cases[][2] = {
        {"n=8", "dtype=f32 n=8 stride=16"},
        {" stride = 9,N=8;\tDTYPE=F32\r\n", "dtype=f32 n=8 stride=9"},
        {"n=+008", "dtype=f32 n=8 stride=16"},
        {"n=8 dtype=f16 fast=false", "dtype=f16 fast=0 n=8 stride=16"},
        {"n=8 dtype=f16", "dtype=f16 fast=0 n=8 stride=16"},
        {"n=8 dtype=f16 fast=True eps=2", "dtype=f16 fast=1 n=8 stride=16"},
    };
    const kg_template *t = *state;
    for (int i = 0; i < KG_COUNT(cases); i++) {
        kg_settings s = variant_of(t, "cpu", cases[i][0], NULL);
        assert_string_equal(settings_text(t, &s, kg_argument_slots(t)), cases[i][1]);
        s = variant_of(t, "cpu", cases[i][1], NULL);
        assert_string_equal(settings_text(t, &s, kg_argument_slots(t)), cases[i][1]);
    }
    assert_true(variant_of(t, "cpu", "n=1", NULL).scalars[0] == 1e-6);
    assert_true(variant_of(t, "cpu", "n=1 EPS=.25", NULL).scalars[0] == 0.25);
}

static void bad_arguments_are_refused(void **state) {
    const char *const cases[][2] = {
        {NULL, "needs a value for 'n'"},
        {"n", "expected name=value, not 'n'"},
        {"n=", "n= is not allowed"},
        {"n=0", "n is a whole number, 1 to 1000"},
        {"n=1001", "1 to 1000"},
        {"n=1.5", "n=1.5 is not allowed"},
        {"n=true", "n=true is not allowed"},
        {"n=1,000", "expected name=value, not '000'"},
        {"n=1 stride=9223372036854775808", "1 or more"},
        {"n=1 N=1", "'n' is given twice"},
        {"n=1 eps=1 eps=2", "'eps' is given twice"},
        {"n=1 dtype=bf16", "dtype is one of: f32 f16"},
        {"n=1 fast=1", "'fast' applies only when dtype == f16"},
        {"n=1 fast=0", "'fast' applies only when dtype == f16"},
        {"n=1 path=whole", "takes no 'path' here; it takes: dtype fast n stride eps"},
        {"n=1 eps=nan", "eps=nan is not a number"},
        {"n=1 eps=-1", "eps must be finite and at least 0"},
        {"n=1 eps=1e39", "rounds to inf as an f32"},
        {"n=8 stride=7", "100%s of a row must fit"},
        {text_of("n=%s", repeated("1", 100000)), "longer than 63 characters"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        kg_settings s;
        assert_fails(kg_problem_parse(*state, target_named("cpu"), cases[i][0], &s),
                     KGEN_ERROR_INVALID, cases[i][1]);
    }
}

static void params_default_by_target_and_drop_out_when_inactive(void **state) {
    static const char *const cases[][3] = {
        {"cpu", NULL, "path=whole lanes=32"},
        {"cpu64", "", "path=whole lanes=64"},
        {"sm_90", "path=split", "path=split parts=4 lanes=32"},
        {"cpu", "parts=8,path=split", "path=split parts=8 lanes=32"},
    };
    const kg_template *t = *state;
    for (int i = 0; i < KG_COUNT(cases); i++) {
        kg_settings s = variant_of(t, cases[i][0], "n=8", cases[i][1]);
        assert_string_equal(settings_text(t, &s, t->params), cases[i][2]);
    }
}

static void bad_params_are_refused(void **state) {
    static const char *const cases[][2] = {
        {"parts=4", "applies only when path == split"},
        {"path=split parts=3", "one of: 2 4 8"},
        {"path=split parts=8", "small requires path == whole || parts <= n"},
        {"n=1", "takes no 'n' here"},
        {"eps=1", "takes no 'eps' here"},
    };
    kg_settings problem = variant_of(*state, "cpu", "n=4", NULL), s;
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(kg_variant_parse(*state, target_named("cpu"), &problem, cases[i][0], &s),
                     KGEN_ERROR_INVALID, cases[i][1]);
}

static void preference_does_not_forbid(void **state) {
    kg_settings s = variant_of(*state, "cpu", "n=4", "lanes=64");
    assert_false(kg_variant_is_preferred(*state, &s));
    s = variant_of(*state, "cpu64", "n=4", "lanes=64");
    assert_true(kg_variant_is_preferred(*state, &s));
}

static void json_quotes_words_only(void **state) {
    const kg_template *t = *state;
    kg_settings s = variant_of(t, "cpu", "n=4", NULL);
    kg_settings_text text;
    assert_string_equal(kg_settings_format(t, &s, t->params, KG_STYLE_JSON, &text),
                        "{\"path\":\"whole\",\"lanes\":32}");
    assert_string_equal(kg_settings_format(t, &s, (kg_slots){0, 0}, KG_STYLE_JSON, &text), "{}");
}

#define with_template(test) cmocka_unit_test_setup_teardown(test, load, unload)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_template(arguments_are_read_and_completed),
        with_template(bad_arguments_are_refused),
        with_template(params_default_by_target_and_drop_out_when_inactive),
        with_template(bad_params_are_refused),
        with_template(preference_does_not_forbid),
        with_template(json_quotes_words_only),
    };
    return run_test_group(tests);
}
