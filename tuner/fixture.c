#include "tuner/fixture.h"

#include "base/random.h"
#include "tuner/elements.h"
#include "tuner/given.h"

bool kg_needs_expected(const kg_template *t) {
    bool compares = false;
    for (int i = 0; i < t->tensor_count; i++)
        compares |= t->tensors[i].comparison.mode != KG_COMPARE_NONE;
    return t->reference.count == 0 && (compares || t->check.count == 0);
}

static kgen_status upload(kg_device *device, const void *data, size_t bytes, kg_buffer *buffer) {
    if (!data)
        return KGEN_OK;
    KG_TRY(kg_buffer_place(device, buffer, bytes, 0));
    return device->ops->copy(device, buffer->data, data, bytes);
}

static kgen_status take_given(kg_arena *arena, kg_fixture *f) {
    const kg_session *s = f->session;
    const kg_template *t = s->t;
    kg_given given;
    KG_TRY(kg_given_read(arena, t, &f->settings, s->input_path, s->expected_path, &given));
    for (int i = 0; i < t->tensor_count; i++) {
        const kg_layout *layout = &f->layouts[i];
        f->is_given[i] = given.is_passed[i];
        KG_TRY(upload(s->device, given.inputs[i], layout->bytes, &f->given_inputs[i]));
        KG_TRY(upload(s->device, given.expected[i], layout->bytes, &f->given_expected[i]));
        if (given.expected[i] && f->comparisons[i].mode == KG_COMPARE_NONE && t->check.count == 0)
            f->comparisons[i] = kg_default_comparison(layout, given.expected[i]);
    }
    if (s->input_path)
        f->given_set = kg_needs_expected(t) ? 0 : t->dataset_count;
    return KGEN_OK;
}

kgen_status kg_test_settings(const kg_template *t, kg_settings *problem) {
    for (int slot = t->params.first; slot < t->params.end; slot++)
        problem->given[slot] = false;
    return kg_settings_complete(t, t->params, problem);
}

kgen_status kg_fixture_open(kg_session *session, const kg_settings *problem, uint64_t seed,
                            kg_fixture *f) {
    const kg_template *t = session->t;
    *f = (kg_fixture){.session = session, .settings = *problem, .seed = seed, .given_set = -1};
    KG_TRY(kg_settings_complete_scalars(t, &f->settings));
    for (int i = 0; i < t->tensor_count; i++) {
        KG_TRY(kg_tensor_layout(&t->tensors[i], problem->slots, &f->layouts[i]));
        f->comparisons[i] = t->tensors[i].comparison;
    }
    KG_TRY(kg_test_settings(t, &f->settings));

    kg_arena files = {0};
    kgen_status status = take_given(&files, f);
    kg_arena_free(&files);
    return status;
}

void kg_fixture_close(kg_fixture *f) {
    if (!f->session)
        return;
    kg_buffer_release(f->session->device, &f->workspace);
    for (int i = 0; i < KG_MAX_TENSORS; i++) {
        kg_buffer_release(f->session->device, &f->given_inputs[i]);
        kg_buffer_release(f->session->device, &f->given_expected[i]);
    }
}

int kg_fixture_set_count(const kg_fixture *f) {
    return f->given_set >= 0 ? f->given_set + 1 : f->session->t->dataset_count;
}

bool kg_fixture_is_timed(const kg_fixture *f, int dataset) {
    return f->given_set >= 0 ? dataset == f->given_set : f->session->t->datasets[dataset].timed;
}

const char *kg_fixture_set_name(const kg_fixture *f, int dataset) {
    return dataset == f->given_set ? f->session->input_path : f->session->t->datasets[dataset].name;
}

bool kg_fixture_has(const kg_fixture *f, int dataset, int tensor) {
    const kg_layout *layout = &f->layouts[tensor];
    if (dataset == f->given_set)
        return f->is_given[tensor];
    return layout->present && !(layout->optional && f->session->t->datasets[dataset].omit[tensor]);
}

static kgen_status restore_given(const kg_fixture *f, void *const *pointers) {
    kg_device *device = f->session->device;
    for (int i = 0; i < f->session->t->tensor_count; i++) {
        const kg_buffer *input = &f->given_inputs[i];
        if (pointers[i] && input->data)
            KG_TRY(device->ops->copy(device, pointers[i], input->data, input->bytes));
    }
    return KGEN_OK;
}

kgen_status kg_fixture_generate(kg_fixture *f, int dataset, int draw, void *const *pointers) {
    const kg_template *t = f->session->t;
    bool is_given = dataset == f->given_set;
    uint64_t state = f->seed ^ (uint64_t)dataset << 48 ^ (uint64_t)draw << 32;
    /* The user's set has no word, so a reference that asks is told the first set's. */
    f->settings.slots[t->data_slot] = t->variables[t->data_slot].values[is_given ? 0 : dataset];
    f->settings.slots[t->seed_slot] = (int64_t)(kg_random(&state) >> 33);
    if (is_given)
        return restore_given(f, pointers);
    for (int i = 0; i < t->tensor_count; i++) {
        uint64_t seed = kg_random(&state);
        if (pointers[i] && f->layouts[i].role != KG_ROLE_OUT)
            KG_TRY(kg_probe_fill(f->session, pointers[i], &f->layouts[i],
                                 &t->datasets[dataset].fills[i], seed));
    }
    return kg_fixture_run(f, &t->generate, pointers);
}

kgen_status kg_fixture_run(kg_fixture *f, const kg_stages *stages, void *const *pointers) {
    kg_session *s = f->session;
    kg_arena arena = {0};
    kg_pipeline pipeline;
    kgen_status status =
        kg_pipeline_build(&arena, &s->tools, s->t, stages, f->settings.slots, NULL, &pipeline);
    if (status == KGEN_OK && pipeline.workspace_bytes > f->workspace.bytes)
        status = kg_buffer_place(s->device, &f->workspace, pipeline.workspace_bytes, 0);
    if (status == KGEN_OK && pointers)
        status = kg_pipeline_launch(&pipeline, pointers, f->settings.scalars, f->workspace.data,
                                    s->device->stream);
    kg_arena_free(&arena);
    return status;
}
