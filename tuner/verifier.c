#include "tuner/verifier.h"

#include <stdlib.h>

#include "templates/kgen/faults.h"

/* What the device writes down about one run. */
typedef struct {
    uint64_t digests[2][KG_MAX_TENSORS]; /* of each input, before and after */
    kgen_faults differences[KG_MAX_TENSORS];
    kgen_faults check;
} findings;

struct kg_verifier {
    kg_fixture *fixture;
    kg_session *session;
    kg_buffer tensors[KG_MAX_TENSORS], workspace, findings;
    void *pointers[KG_POINTER_COUNT];
    kg_buffer expected[][KG_MAX_TENSORS]; /* for each data set */
};

/* With `masks`, each tensor starts at an odd multiple of its alignment. */
static kgen_status lay_out(kg_verifier *v, int dataset, const uint8_t *masks, int round) {
    const kg_template *t = v->session->t;
    kg_device *device = v->session->device;
    for (int i = 0; i < t->tensor_count; i++) {
        v->pointers[i] = NULL;
        v->pointers[KG_FIRST_EXPECTED_POINTER + i] = v->expected[dataset][i].data;
        if (!kg_fixture_has(v->fixture, dataset, i))
            continue;
        size_t offset = masks ? (uint8_t)(masks[i] + 1) : 0;
        KG_TRY(kg_buffer_place(device, &v->tensors[i], v->fixture->layouts[i].bytes, offset));
        v->pointers[i] = v->tensors[i].data;
        if (t->tensors[i].role == KG_ROLE_OUT)
            KG_TRY(kg_buffer_poison(device, &v->tensors[i], round));
    }
    return kg_fixture_generate(v->fixture, dataset, 0, v->pointers);
}

static kgen_status compute_expected(kg_verifier *v, int dataset) {
    const kg_template *t = v->session->t;
    kg_device *device = v->session->device;
    /* Another poison than the variants get, so that two unwritten elements never agree. */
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
        bool is_judged = tensor->comparison.mode != KG_COMPARE_NONE ||
                         (is_passed_to(&checks, i) && is_passed_to(&checks, KG_FAULT_POINTER));
        if (tensor->role != KG_ROLE_IN && v->fixture->layouts[i].present && !is_judged)
            return kg_invalid(
                "nothing verifies '%s': no check stage for it applies to this problem",
                tensor->name);
    }
    return KGEN_OK;
}

static kgen_status prepare(kg_verifier *v) {
    const kg_template *t = v->session->t;
    KG_TRY(require_a_judge_for_each_output(v));
    KG_TRY(kg_buffer_place(v->session->device, &v->findings, sizeof(findings), 0));
    v->pointers[KG_FAULT_POINTER] = &((findings *)v->findings.data)->check;
    for (int dataset = 0; dataset < t->dataset_count; dataset++) {
        kgen_status status = compute_expected(v, dataset);
        if (status != KGEN_OK)
            return kg_blame(status, "making the data '%s' or its reference",
                            t->datasets[dataset].name);
    }
    return kg_fixture_run(v->fixture, &t->check, NULL);
}

kgen_status kg_verifier_open(kg_fixture *fixture, kg_verifier **out) {
    const kg_template *t = fixture->session->t;
    if (t->reference.count + t->check.count == 0)
        return kg_invalid("%s has no 'reference', so no variant can be proved right", t->name);
    kg_verifier *v;
    KG_KEEP(v, calloc(1, sizeof *v + (size_t)t->dataset_count * sizeof v->expected[0]));
    v->fixture = fixture;
    v->session = fixture->session;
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
        for (int dataset = 0; dataset < v->session->t->dataset_count; dataset++)
            kg_buffer_release(device, &v->expected[dataset][i]);
    }
    kg_buffer_release(device, &v->workspace);
    kg_buffer_release(device, &v->findings);
    free(v);
}

static kgen_status digest_inputs(kg_verifier *v, uint64_t *digests) {
    const kg_template *t = v->session->t;
    for (int i = 0; i < t->tensor_count; i++)
        if (v->pointers[i] && t->tensors[i].role == KG_ROLE_IN)
            KG_TRY(kg_probe_digest(v->session, v->pointers[i], v->tensors[i].bytes, &digests[i]));
    return KGEN_OK;
}

static kgen_status inspect_outputs(kg_verifier *v, findings *on_device) {
    const kg_template *t = v->session->t;
    kg_device *device = v->session->device;
    KG_TRY(kg_buffer_check(device, &v->workspace, "the workspace"));
    for (int i = 0; i < t->tensor_count; i++) {
        const kg_tensor *tensor = &t->tensors[i];
        if (!v->pointers[i])
            continue;
        KG_TRY(kg_buffer_check(device, &v->tensors[i], tensor->name));
        if (tensor->comparison.mode != KG_COMPARE_NONE)
            KG_TRY(kg_probe_compare(
                v->session, v->pointers[i], v->pointers[KG_FIRST_EXPECTED_POINTER + i],
                &v->fixture->layouts[i], &tensor->comparison, &on_device->differences[i]));
    }
    return kg_fixture_run(v->fixture, &t->check, v->pointers);
}

static kgen_status judge(const kg_template *t, const findings *found) {
    for (int i = 0; i < t->tensor_count; i++) {
        const kgen_faults *differences = &found->differences[i];
        if (found->digests[0][i] != found->digests[1][i])
            return kg_fail(KGEN_ERROR_WRONG, "it changed the input '%s'", t->tensors[i].name);
        if (differences->count > 0)
            return kg_fail(KGEN_ERROR_WRONG,
                           "'%s' differs from the reference in %llu elements, such as element %lld",
                           t->tensors[i].name, differences->count, differences->at);
    }
    if (found->check.count > 0)
        return kg_fail(KGEN_ERROR_WRONG, "%.*s, at %lld (%llu faults in all)",
                       (int)sizeof found->check.message, found->check.message, found->check.at,
                       found->check.count);
    return KGEN_OK;
}

static kgen_status verify_run(kg_verifier *v, const kgen_plan *plan, int dataset,
                              const uint8_t *masks) {
    kg_device *device = v->session->device;
    findings *on_device = (findings *)v->findings.data, found;
    KG_TRY(lay_out(v, dataset, masks, dataset));
    KG_TRY(kg_buffer_place(device, &v->workspace, plan->workspace_bytes, 0));
    KG_TRY(kg_buffer_poison(device, &v->workspace, dataset));
    KG_TRY(device->ops->fill(device, on_device, 0, sizeof found));
    KG_TRY(digest_inputs(v, on_device->digests[0]));

    uint64_t usual_order = device->order_seed;
    device->order_seed += (v->fixture->seed + 1) * (uint64_t)(dataset + (masks != NULL));
    kgen_status status = kg_launch_with(plan, v->pointers, v->fixture->settings.scalars,
                                        v->workspace.data, device->stream);
    device->order_seed = usual_order;
    KG_TRY(status);

    KG_TRY(digest_inputs(v, on_device->digests[1]));
    KG_TRY(inspect_outputs(v, on_device));
    KG_TRY(device->ops->copy(device, &found, on_device, sizeof found));
    return judge(v->session->t, &found);
}

kgen_status kg_verify(kg_verifier *v, const kgen_plan *plan) {
    const kg_template *t = v->session->t;
    for (int dataset = 0; dataset < t->dataset_count; dataset++) {
        kgen_status status = verify_run(v, plan, dataset, NULL);
        if (status != KGEN_OK)
            return kg_blame(status, "on the data '%s'", t->datasets[dataset].name);
    }
    kgen_status status = verify_run(v, plan, 0, plan->chosen.alignment_masks);
    if (status != KGEN_OK)
        return kg_blame(status, "with tensors aligned only as the manifest's 'align' demands");
    return KGEN_OK;
}
