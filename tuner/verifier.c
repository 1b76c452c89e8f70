#include "tuner/verifier.h"

#include <stdlib.h>
#include <string.h>

#include "templates/kgen/faults.h"
#include "tuner/elements.h"

enum { MARGIN_PER_MULTIPROCESSOR = 64 << 10 };

/* What the device writes down about one run. */
typedef struct {
    uint64_t digests[2][KG_MAX_TENSORS]; /* of each input, before and after */
    kgen_faults differences[KG_MAX_TENSORS];
    kgen_faults check;
} findings;

struct kg_verifier {
    kg_fixture *fixture;
    kg_session *session;
    bool expected_stands_in; /* for a reference */
    int round;               /* of the latest poison */
    kg_buffer tensors[KG_MAX_TENSORS], workspace, findings;
    void *pointers[KG_POINTER_COUNT];
    kg_buffer expected[][KG_MAX_TENSORS]; /* for each data set */
};

/* With `masks`, each tensor starts at an odd multiple of its alignment. */
static kgen_status lay_out(kg_verifier *v, int dataset, const uint8_t *masks, int round) {
    const kg_template *t = v->session->t;
    kg_device *device = v->session->device;
    const kg_buffer *expected =
        v->expected_stands_in ? v->fixture->given_expected : v->expected[dataset];
    v->round = round;
    for (int i = 0; i < t->tensor_count; i++) {
        v->pointers[i] = NULL;
        v->pointers[KG_FIRST_EXPECTED_POINTER + i] = expected[i].data;
        if (!kg_fixture_has(v->fixture, dataset, i))
            continue;
        size_t offset = masks ? (uint8_t)(masks[i] + 1) : 0;
        KG_TRY(kg_buffer_place(device, &v->tensors[i], v->fixture->layouts[i].bytes, offset));
        v->pointers[i] = v->tensors[i].data;
        if (v->fixture->layouts[i].role == KG_ROLE_OUT)
            KG_TRY(kg_buffer_poison(device, &v->tensors[i], round));
    }
    return kg_fixture_generate(v->fixture, dataset, 0, v->pointers);
}

static kgen_status compute_expected(kg_verifier *v, int dataset) {
    const kg_template *t = v->session->t;
    kg_device *device = v->session->device;
    /* Another poison than the variants get first, so that two unwritten elements never agree. */
    KG_TRY(lay_out(v, dataset, NULL, dataset + 1));
    KG_TRY(kg_fixture_run(v->fixture, &t->reference, v->pointers));
    for (int i = 0; i < t->tensor_count; i++) {
        if (!v->pointers[i] || t->tensors[i].role == KG_ROLE_IN || t->reference.count == 0)
            continue;
        kg_buffer *expected = &v->expected[dataset][i];
        KG_TRY(kg_buffer_place(device, expected, v->tensors[i].bytes, 0));
        KG_TRY(device->ops->copy(device, expected->data, v->pointers[i], expected->bytes));
    }
    return kg_session_finish(v->session);
}

static bool is_passed_to(const kg_schedule *checks, int pointer) {
    for (int s = 0; s < checks->count; s++)
        if (kg_stage_takes(checks->stages[s], pointer))
            return true;
    return false;
}

/* The manifest's reader saw to this for all stages together, but a `when` may turn some off. */
static kgen_status require_a_judge_for_each_output(const kg_verifier *v) {
    const kg_template *t = v->session->t;
    kg_schedule checks;
    KG_TRY(kg_schedule_stages(t, &t->check, &v->session->device->target, v->fixture->settings.slots,
                              &checks));
    for (int i = 0; i < t->tensor_count; i++) {
        const kg_tensor *tensor = &t->tensors[i];
        bool is_judged = tensor->comparison.mode != KG_COMPARE_NONE || t->check.count == 0 ||
                         (is_passed_to(&checks, i) && is_passed_to(&checks, KG_FAULT_POINTER));
        if (tensor->role != KG_ROLE_IN && v->fixture->layouts[i].present && !is_judged)
            return kg_invalid(
                "nothing verifies '%s': no check stage for it applies to this problem",
                tensor->name);
    }
    return KGEN_OK;
}

static kgen_status digest_inputs(kg_verifier *v, uint64_t *digests) {
    const kg_template *t = v->session->t;
    for (int i = 0; i < t->tensor_count; i++)
        if (v->pointers[i] && t->tensors[i].role == KG_ROLE_IN)
            KG_TRY(kg_probe_digest(v->session, v->pointers[i], v->tensors[i].bytes, &digests[i]));
    return KGEN_OK;
}

/* Poison alone would pass where it is the right answer, or within the tolerance of it. */
static kgen_status spoil_outputs(const kg_verifier *v) {
    const kg_fixture *f = v->fixture;
    const kg_template *t = v->session->t;
    for (int i = 0; i < t->tensor_count; i++)
        if (v->pointers[i] && f->layouts[i].role == KG_ROLE_OUT &&
            f->comparisons[i].mode != KG_COMPARE_NONE)
            KG_TRY(kg_probe_spoil(v->session, v->pointers[i],
                                  v->pointers[KG_FIRST_EXPECTED_POINTER + i], &f->layouts[i],
                                  &f->comparisons[i]));
    return KGEN_OK;
}

static kgen_status compare_outputs(kg_verifier *v, findings *on_device) {
    const kg_fixture *f = v->fixture;
    const kg_template *t = v->session->t;
    for (int i = 0; i < t->tensor_count; i++) {
        if (!v->pointers[i])
            continue;
        KG_TRY(kg_buffer_check(v->session->device, &v->tensors[i], t->tensors[i].name));
        if (f->comparisons[i].mode != KG_COMPARE_NONE)
            KG_TRY(kg_probe_compare(v->session, v->pointers[i],
                                    v->pointers[KG_FIRST_EXPECTED_POINTER + i], &f->layouts[i],
                                    &f->comparisons[i], &on_device->differences[i]));
    }
    return KGEN_OK;
}

static kgen_status read_element(const kg_verifier *v, int pointer, int64_t index, size_t bytes,
                                uint64_t *element) {
    kg_device *device = v->session->device;
    return device->ops->copy(device, element, (char *)v->pointers[pointer] + (size_t)index * bytes,
                             bytes);
}

/* A single byte is the poison too often by chance. */
static bool is_poison(uint64_t element, size_t bytes, int round) {
    uint64_t poison = 0;
    memset(&poison, kg_poison_byte(round), bytes);
    return bytes > 1 && element == poison;
}

static kgen_status describe_difference(const kg_verifier *v, int dataset, int tensor,
                                       const kgen_faults *differences) {
    const kg_layout *layout = &v->fixture->layouts[tensor];
    size_t bytes = (size_t)layout->dtype->bytes;
    uint64_t got = 0, expected = 0;
    KG_TRY(read_element(v, tensor, differences->at, bytes, &got));
    KG_TRY(read_element(v, KG_FIRST_EXPECTED_POINTER + tensor, differences->at, bytes, &expected));
    bool reference_left_it = !v->expected_stands_in && is_poison(expected, bytes, dataset + 1);
    return kg_fail(
        KGEN_ERROR_WRONG,
        "'%s' differs from %s in %llu elements, such as element %lld%s%s: it is %s, not %s%s",
        v->session->t->tensors[tensor].name,
        v->expected_stands_in ? "the expected output" : "the reference", differences->count,
        differences->at, layout->rank > 1 ? " at " : "",
        layout->rank > 1 ? kg_element_position(layout, differences->at).text : "",
        kg_element_format(layout->dtype, &got).text,
        kg_element_format(layout->dtype, &expected).text,
        reference_left_it                 ? ", and the reference seems not to write it"
        : is_poison(got, bytes, v->round) ? ", and seems never to have been written"
                                          : "");
}

static kgen_status judge(kg_verifier *v, int dataset) {
    const kg_template *t = v->session->t;
    kg_device *device = v->session->device;
    findings *on_device = (findings *)v->findings.data, found;
    KG_TRY(compare_outputs(v, on_device));
    KG_TRY(kg_fixture_run(v->fixture, &t->check, v->pointers));
    KG_TRY(device->ops->copy(device, &found, on_device, sizeof found));
    for (int i = 0; i < t->tensor_count; i++) {
        if (found.digests[0][i] != found.digests[1][i])
            return kg_fail(KGEN_ERROR_WRONG, "it changed the input '%s'", t->tensors[i].name);
        if (found.differences[i].count > 0)
            return describe_difference(v, dataset, i, &found.differences[i]);
    }
    if (found.check.count > 0)
        return kg_fail(KGEN_ERROR_WRONG, "%.*s, at %lld (%llu faults in all)",
                       (int)sizeof found.check.message, found.check.message, found.check.at,
                       found.check.count);
    return KGEN_OK;
}

/* The user's expected outputs must pass as a variant's would. */
static kgen_status judge_given_outputs(kg_verifier *v) {
    const kg_fixture *f = v->fixture;
    kg_device *device = v->session->device;
    KG_TRY(lay_out(v, f->given_set, NULL, f->given_set));
    for (int i = 0; i < v->session->t->tensor_count; i++)
        if (f->given_expected[i].data)
            KG_TRY(device->ops->copy(device, v->pointers[i], f->given_expected[i].data,
                                     f->given_expected[i].bytes));
    KG_TRY(device->ops->fill(device, v->findings.data, 0, sizeof(findings)));
    kgen_status status = judge(v, f->given_set);
    if (status == KGEN_ERROR_WRONG)
        return kg_blame(KGEN_ERROR_INVALID, "%s disagrees with the manifest's reference",
                        v->session->expected_path);
    return status;
}

/* For a write that leaps over a guard. A buffer's two margins are alike until one does. */
static kgen_status check_margins(kg_verifier *v, const kg_buffer *buffer, const char *name) {
    static const kg_comparison exactly = {.mode = KG_COMPARE_BITS};
    if (!buffer->allocation)
        return KGEN_OK;
    kg_device *device = v->session->device;
    kg_layout words = {.dtype = &(kg_dtype){.name = "u64"},
                       .count = buffer->margin / sizeof(uint64_t)};
    kgen_faults *on_device = &((findings *)v->findings.data)->check, found;
    KG_TRY(device->ops->fill(device, on_device, 0, sizeof found));
    KG_TRY(kg_probe_compare(v->session, buffer->allocation,
                            buffer->allocation + buffer->margin + buffer->capacity, &words,
                            &exactly, on_device));
    KG_TRY(device->ops->copy(device, &found, on_device, sizeof found));
    return found.count ? kg_fail(KGEN_ERROR_WRONG, "it wrote far outside '%s'", name) : KGEN_OK;
}

static kgen_status check_all_margins(kg_verifier *v) {
    const kg_template *t = v->session->t;
    for (int i = 0; i < t->tensor_count; i++)
        KG_TRY(check_margins(v, &v->tensors[i], t->tensors[i].name));
    return check_margins(v, &v->workspace, "the workspace");
}

/* Now, so that compiling them is no part of the first variant's time. */
static kgen_status load_tools(kg_verifier *v) {
    findings *on_device = (findings *)v->findings.data;
    KG_TRY(lay_out(v, 0, NULL, 0));
    KG_TRY(spoil_outputs(v));
    KG_TRY(digest_inputs(v, on_device->digests[0]));
    KG_TRY(compare_outputs(v, on_device));
    KG_TRY(kg_fixture_run(v->fixture, &v->session->t->check, NULL));
    kgen_status status = check_all_margins(v);
    return status == KGEN_OK ? KGEN_OK : kg_blame(status, "making the data or its reference");
}

static kgen_status prepare(kg_verifier *v) {
    KG_TRY(require_a_judge_for_each_output(v));
    KG_TRY(kg_buffer_place(v->session->device, &v->findings, sizeof(findings), 0));
    v->pointers[KG_FAULT_POINTER] = &((findings *)v->findings.data)->check;
    for (int dataset = 0; dataset < kg_fixture_set_count(v->fixture); dataset++) {
        kgen_status status = compute_expected(v, dataset);
        if (status != KGEN_OK)
            return kg_blame(status, "making the data '%s' or its reference",
                            kg_fixture_set_name(v->fixture, dataset));
    }
    KG_TRY(load_tools(v));
    return v->session->expected_path && !v->expected_stands_in ? judge_given_outputs(v) : KGEN_OK;
}

kgen_status kg_verifier_open(kg_fixture *fixture, kg_verifier **out) {
    const kg_template *t = fixture->session->t;
    if (kg_needs_expected(t) && !fixture->session->expected_path)
        return kg_invalid(
            "%s has no 'reference' to compute the right outputs, so no variant can be "
            "proved right; add one, or give --input and --expected",
            t->name);
    kg_verifier *v;
    size_t sets = (size_t)kg_fixture_set_count(fixture);
    KG_KEEP(v, calloc(1, sizeof *v + sets * sizeof v->expected[0]));
    v->fixture = fixture;
    v->session = fixture->session;
    v->workspace.margin =
        MARGIN_PER_MULTIPROCESSOR * (size_t)v->session->device->target.multiprocessors;
    for (int i = 0; i < t->tensor_count; i++)
        v->tensors[i].margin = v->workspace.margin;
    v->expected_stands_in = kg_needs_expected(t);
    kgen_status status = prepare(v);
    if (status == KGEN_OK)
        *out = v;
    else
        kg_verifier_close(v);
    return status;
}

void kg_verifier_close(kg_verifier *v) {
    if (!v)
        return;
    kg_device *device = v->session->device;
    for (int i = 0; i < KG_MAX_TENSORS; i++) {
        kg_buffer_release(device, &v->tensors[i]);
        for (int dataset = 0; dataset < kg_fixture_set_count(v->fixture); dataset++)
            kg_buffer_release(device, &v->expected[dataset][i]);
    }
    kg_buffer_release(device, &v->workspace);
    kg_buffer_release(device, &v->findings);
    free(v);
}

static kgen_status verify_run(kg_verifier *v, const kgen_plan *plan, int dataset, bool is_second) {
    kg_device *device = v->session->device;
    findings *on_device = (findings *)v->findings.data;
    int round = dataset + is_second; /* so that the first set meets both poisons */
    KG_TRY(lay_out(v, dataset, is_second ? plan->chosen.alignment_masks : NULL, round));
    KG_TRY(spoil_outputs(v));
    KG_TRY(kg_buffer_place(device, &v->workspace, plan->workspace_bytes, 0));
    KG_TRY(kg_buffer_poison(device, &v->workspace, round));
    KG_TRY(device->ops->fill(device, on_device, 0, sizeof(findings)));
    KG_TRY(digest_inputs(v, on_device->digests[0]));

    uint64_t usual_order = device->order_seed;
    device->order_seed += (v->fixture->seed + 1) * (uint64_t)round;
    kgen_status status = kg_launch_with(plan, v->pointers, v->fixture->settings.scalars,
                                        v->workspace.data, device->stream);
    device->order_seed = usual_order;
    KG_TRY(status);

    KG_TRY(digest_inputs(v, on_device->digests[1]));
    KG_TRY(kg_buffer_check(device, &v->workspace, "the workspace"));
    return judge(v, dataset);
}

kgen_status kg_verify(kg_verifier *v, const kgen_plan *plan) {
    for (int dataset = 0; dataset < kg_fixture_set_count(v->fixture); dataset++) {
        kgen_status status = verify_run(v, plan, dataset, false);
        if (status != KGEN_OK)
            return kg_blame(status, "on the data '%s'", kg_fixture_set_name(v->fixture, dataset));
    }
    kgen_status status = verify_run(v, plan, 0, true);
    if (status != KGEN_OK)
        return kg_blame(status,
                        "in a second run, with other poison and with tensors aligned only as "
                        "the manifest's 'align' demands");
    return check_all_margins(v);
}
