/* Every fault in a manifest is refused with its file, line and cause. */
#include <string.h>

#include "tests/support/manifests.h"

typedef struct {
    const char *sections;
    int line;
    const char *cause;
} refusal;

static void expect_refused(const char *manifest, int line, const char *cause) {
    const char *folder = template_folder(manifest, "");
    kg_template *t;
    assert_fails(kg_template_load(folder, &t), KGEN_ERROR_INVALID, cause);
    assert_contains(kgen_error_message(), text_of("%s/kernel.yaml:%d: ", folder, line));
}

static void expect_all_refused(const refusal *cases, int count) {
    for (const refusal *c = cases; c < cases + count; c++)
        expect_refused(manifest_with(c->sections), c->line, c->cause);
}

static void faults_of_yaml(void **state) {
    (void)state;
    static const refusal cases[] = {
        {"let:\n  a: n ? 1 : 2", 2, "put quotes around a value that contains ': '"},
        {"let:\n  a: !n || 1", 2, "put quotes around a value that starts with '!'"},
        {"let:\n  a: !n && 1", 2, "put quotes around a value that starts with '!'"},
        {"let:\n  a: !n + 1", 2, "put quotes around a value that starts with '!'"},
        {"\nlet: {a: n ? 1 : 2}", 2, "put quotes around a value that contains ': '"},
        {"let:\n  a: 1\n  A: 2", 3, "'A' is given twice"},
        {"let:\n  a: &x 1\n  b: *x", 3, "aliases are not supported"},
        {"%TAG !a! a\n%TAG !b! b\n---", 2, "%TAG is not supported"},
        {"let:\n\ta: 1", 2, "indent with spaces, not tabs"},
        {"summary:\xC2\xA0x\nlet: {}", 2, "line 1 has a no-break space"},
        {"let:\n  a: \"1\\0 + 2\"", 2, "zero byte"},
        {"\nlet: {a: min(n, 2)}", 2, "put quotes around a value that contains a comma"},
        {"let: {}\n\nsummary: caf\xe9 au lait", 3, "save the file as UTF-8"},
        {"let: {}\n---", 2, "a second YAML document"},
        {"\nstage: []", 2, "unknown key 'stage'; the keys here are: name"},
        {"\nlet: [a]", 2, "expected a mapping, not a list"},
    };
    expect_all_refused(cases, KG_COUNT(cases));
    expect_refused("# only a comment\n", 1, "the file is empty");
    expect_refused("- a\n", 1, "expected a mapping");
    expect_refused("summary: a\n", 1, "'name' is missing");
    expect_refused("name: a\n", 1, "'tensors' is missing");
    expect_refused("name: a\ntensors:\n", 1, "'stages' is missing");
}

static void faults_of_variables(void **state) {
    (void)state;
    static const refusal cases[] = {
        {"\nname: a-b", 2, "'a-b' is not a name"},
        {"dims:\n  n: {}\n  2d: {}", 3, "'2d' is not a name"},
        {"dims:\n  n: {}\n  seed: {}", 3, "'seed' is reserved"},
        {"dims:\n  n: {}\n  f32: {}", 3, "'f32' is reserved"},
        {"dims:\n  n: {}\nparams:\n  N: [1]", 4, "'N' is already in use on line 2"},
        {"dims:\n  n: {min: 5, max: 4}", 2, "0 <= min <= max"},
        {"dims:\n  n:\n    max: 1 / 0", 3, "division by zero"},
        {"dims:\n  n:\n    max: 4\n    default: 5", 4, "n=5 is not allowed"},
        {"dims:\n  n: {default: m}\n  m: {}", 2, "depends on 'm', which is not yet known"},
        {"params:\n  p: []", 2, "a list of 1 to 255 values"},
        {"params:\n  p: 4", 2, "a list of 1 to 255 values"},
        {"params:\n  p:\n  - 2\n  - 1 + 1", 4, "lists 1 + 1 twice"},
        {"params:\n  p: [auto, 4]", 2, "'4' is not a name"},
        {"params:\n  p: {default: 1}", 2, "'values' is missing"},
        {"params:\n  p: {values: [x, z], default: 1}", 2, "should be a word"},
        {"params:\n  p: {values: [1], when: p}", 2, "not yet known"},
        {"scalars:\n  n: {}", 2, "already in use"},
        {"scalars:\n  e: {default: 1f}", 2, "expected a number or inf, not '1f'"},
        {"scalars:\n  e: {default: {power: 2}}", 2, "needs a 'base'"},
        {"scalars:\n  e: {default: {base: n, power: n}}", 2, "expected a finite number"},
        {"params: {p: [1]}\nscalars: {e: {default: {base: p}}}", 2, "not yet known"},
        {"tensors:\n  y: {dtype: f32, shape: n, read_when: n}", 2, "needs the role inout"},
        {"scalars:\n  e: {max: nan}", 2, "expected a number or inf, not 'nan'"},
        {"scalars:\n  e: {default: inf}", 2, "e=inf is not allowed; e must be finite"},
        {"scalars:\n  e:\n    min: 0\n    default: -1", 4, "e=-1 is not allowed"},
        {"scalars:\n  e: {above: 0, default: 1e-50}", 2, "rounds to 0"},
        {"scalars:\n  e: {min: 1, max: 0}", 2, "leave it no value"},
        {"scalars:\n  e: {above: 1, below: 1.0000001}", 2, "leave it no value"},
        {"scalars:\n  e: {above: inf, max: inf}", 2, "leave it no value"},
        {"scalars:\n  e: {min: 0, above: 0}", 2, "'min' or 'above', not both"},
        {"scalars:\n  e: {when: n > 1}", 2, "so it needs a default"},
        {"tensors: {y: {dtype: f32, shape: [n, n], rank: n, role: out}}\n"
         "tensor_maps: {view: {of: y, box: [4, 4]}}",
         2, "the rank of 'y' varies"},
        {"scalars:\n  e: {max: 1e300}", 2, "range of a float"},
        {"let:\n  a: b\n  b: 1", 2, "unknown name 'b'"},
        {"constants:\n  a: seed", 2, "depends on 'seed'"},
        {"constraints:\n- n > 0\n- {message: m}", 3, "either 'require' or 'prefer'"},
        {"constraints:\n- f32", 2, "should be a number"},
    };
    expect_all_refused(cases, KG_COUNT(cases));
}

#define STAGE "stages:\n- entry: run\n  grid: 1\n  block: 1\n  "

static void faults_of_tensors_and_stages(void **state) {
    (void)state;
    static const refusal cases[] = {
        {"tensors:\n  y: {shape: n}", 2, "'dtype' is missing"},
        {"tensors:\n  y: {dtype: float, shape: n}", 2, "unknown name 'float'"},
        {"tensors:\n  y: {dtype: f32, shape: []}", 2, "takes 1 to 8 sizes"},
        {"tensors:\n  y: {dtype: f32, shape: n, role: output}", 2, "in, out or inout"},
        {"params: {p: [1]}\ntensors:\n  y: {dtype: f32, shape: p}", 3, "depends on 'p'"},
        {"tensors:\n  y: {dtype: f32, shape: n, with: y}", 2, "not an optional tensor above"},
        {"tensors:\n  x: {dtype: f32, shape: n}\n  y: {dtype: f32, shape: n, with: x}", 3,
         "'x' is not an optional tensor"},
        {"tensors:\n  x: {dtype: f32, shape: n, optional: true}\n"
         "  y: {dtype: f32, shape: n, with: x, optional: true}",
         3, "'optional' or 'with', not both"},
        {"workspace:\n  y: {dtype: f32, shape: n}", 2, "is also a tensor"},
        {"\nstages: []", 2, "a list of 1 to 16 stages"},
        {"stages:\n- {entry: f(), grid: 1}", 2, "is not a name"},
        {"stages:\n- {entry: f, grid: [1, 1, 1, 1]}", 2, "takes 1 to 3 sizes"},
        {STAGE "overlap: maybe", 5, "expected true or false"},
        {STAGE "when: 1", 2, "'args' is missing"},
        {STAGE "args: [z]", 5, "unknown name 'z'"},
        {STAGE "args: [faults]", 5, "unknown name 'faults'"},
        {STAGE "args: [seed]", 5, "depends on 'seed'"},
        {STAGE "args: [{i32: n, i64: n}]", 5, "write {i32: EXPRESSION}"},
        {STAGE "args: [{f32: n}]", 5, "there is no scalar 'n'"},
        {STAGE "args: ['n\"); int x']", 5, "expected an operator"},
        {STAGE "source: absent.cu", 5, "absent.cu: No such file"},
        {STAGE "source: ../k.cu", 5, "outside the template's folder"},
        {STAGE "source: 'k.cu\" x'", 5, "has a quote"},
        {STAGE "source: \"k.cu\\n#x\"", 5, "has a quote"},
        {STAGE "source: ./kgen_variant.cu", 5, "reserved for the generated file"},
    };
    expect_all_refused(cases, KG_COUNT(cases));
}

#define FILL "tensors: {y: {dtype: f32, shape: n}}\ndata:\n  d:\n    fill: "
#define REFERENCE "reference:\n  stages: [{entry: slow, grid: 1, block: 1, args: [y]}]\n  "
#define CHECK(args) "reference:\n  check: [{entry: c, grid: 1, block: 1, args: [" args "]}]"

static void faults_of_data_and_reference(void **state) {
    (void)state;
    static const refusal cases[] = {
        {"data:\n  d: {omit: [y]}", 2, "'y' is not optional"},
        {"data:\n  d: {fill: {z: zero}}", 2, "there is no tensor 'z'"},
        {"data:\n  d: {fill: {y: zero}}", 2, "is an output"},
        {FILL "{y: {normal: 1}}", 4, "write {normal: [MEAN, DEVIATION]}"},
        {FILL "{y: {normal: [0, -1]}}", 4, "cannot be negative"},
        {FILL "{y: {uniform: [3, 3]}}", 4, "LOW < HIGH"},
        {REFERENCE "compare: {}", 1, "nothing verifies 'y'"},
        {REFERENCE "compare: {y: close}", 3, "write bits or"},
        {REFERENCE "compare: {y: {relative: -1}}", 3, "cannot be negative"},
        {"reference:\n  compare: {y: bits}\ntensors:\n  y: {dtype: f32, shape: n}", 2,
         "'y' is not an output"},
        {CHECK("y"), 2, "no 'check' stage takes 'faults'"},
        {CHECK("faults"), 1, "nothing verifies 'y'"},
        {CHECK("y, expected.y, faults"), 2, "unknown name 'expected.y'"},
        {"params: {p: [1]}\ncost: {bytes: p}", 2, "depends on 'p'"},
        {"shapes:\n  tune:\n  - n=1\n  - m=1", 4, "takes no 'm'"},
    };
    expect_all_refused(cases, KG_COUNT(cases));
}

static void limits_of_size_and_nesting(void **state) {
    (void)state;
    const refusal cases[] = {
        {text_of("let: %s", repeated("[", 200000)), 1, "nested deeper than 16"},
        {text_of("let: %s", repeated("{a: ", 200000)), 1, "nested deeper than 16"},
        {text_of("constraints: [%s]", repeated("1,", 200000)), 1, "more than 1024 items"},
        {text_of("name: %s", repeated("x", 64)), 1, "is not a name"},
        {text_of("dims: {%s}", repeated("d%d: {},", 17)), 1, "room for 16"},
        {text_of("params: {%s}", repeated("p%d: [1],", 33)), 1, "room for 32"},
        {text_of("options: {%s}", repeated("o%d: [1],", 33)), 1, "room for 32"},
        {text_of("scalars: {%s}", repeated("s%d: {},", 17)), 1, "room for 16"},
        {text_of("tensors: {%s}", repeated("t%d: {},", 33)), 1, "room for 32"},
        {text_of("params: {p: [%s]}", repeated("%d,", 256)), 1, "1 to 255 values"},
        {text_of("params: {p: [%s]}", repeated("w%d,", 255)), 1, "256 different words"},
        {text_of("stages: [%s]", repeated("{},", 17)), 1, "1 to 16 stages"},
        {text_of(STAGE "args: [%s]", repeated("n,", 49)), 5, "more than 48 arguments"},
    };
    expect_all_refused(cases, KG_COUNT(cases));

    const char *doubling = "let:\n  a0: n";
    for (int i = 1; i < 60; i++)
        doubling = text_of("%s\n  a%d: a%d + a%d", doubling, i, i - 1, i - 1);
    expect_refused(manifest_with(doubling), 14, "more than 4096 terms");
}

static void missing_or_huge_manifest(void **state) {
    (void)state;
    kg_template *t;
    const char *file = scratch_file("bare/other", "");
    assert_fails(kg_template_load(file, &t), KGEN_ERROR_INVALID, "neither a built-in");
    assert_fails(kg_template_load(scratch_path("bare/"), &t), KGEN_ERROR_INVALID,
                 "bare/kernel.yaml: No such file");
    assert_fails(kg_template_load(template_folder(repeated("#", KG_MAX_FILE_BYTES + 1), ""), &t),
                 KGEN_ERROR_INVALID, "the limit is 1048576");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_of_yaml),
        cmocka_unit_test(faults_of_variables),
        cmocka_unit_test(faults_of_tensors_and_stages),
        cmocka_unit_test(faults_of_data_and_reference),
        cmocka_unit_test(limits_of_size_and_nesting),
        cmocka_unit_test(missing_or_huge_manifest),
    };
    return run_test_group(tests);
}
