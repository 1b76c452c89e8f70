#include "tuner/fixture.h"

#include "base/random.h"

kgen_status kg_fixture_open(kg_session *session, const kg_settings *problem, uint64_t seed,
                            kg_fixture *f) {
    const kg_template *t = session->t;
    *f = (kg_fixture){.session = session, .settings = *problem, .seed = seed};
    for (int i = 0; i < t->scalar_count; i++)
        KG_TRY(kg_scalar_check(&t->scalars[i], problem->scalars[i]));
    for (int i = 0; i < t->tensor_count; i++)
        KG_TRY(kg_tensor_layout(&t->tensors[i], problem->slots, &f->layouts[i]));
    for (int slot = t->params.first; slot < t->params.end; slot++)
        f->settings.given[slot] = false;
    return kg_settings_complete(t, t->params, &f->settings);
}

void kg_fixture_close(kg_fixture *f) {
    if (f->session)
        kg_buffer_release(f->session->device, &f->workspace);
}

int kg_fixture_set_count(const kg_fixture *f) {
    return f->session->t->dataset_count;
}

bool kg_fixture_is_timed(const kg_fixture *f, int dataset) {
    return f->session->t->datasets[dataset].timed;
}

bool kg_fixture_has(const kg_fixture *f, int dataset, int tensor) {
    const kg_layout *layout = &f->layouts[tensor];
    return layout->present && !(layout->optional && f->session->t->datasets[dataset].omit[tensor]);
}

kgen_status kg_fixture_generate(kg_fixture *f, int dataset, int draw, void *const *pointers) {
    const kg_template *t = f->session->t;
    uint64_t state = f->seed ^ (uint64_t)dataset << 48 ^ (uint64_t)draw << 32;
    f->settings.slots[t->data_slot] = t->variables[t->data_slot].values[dataset];
    f->settings.slots[t->seed_slot] = (int64_t)(kg_random(&state) >> 33);
    for (int i = 0; i < t->tensor_count; i++) {
        uint64_t seed = kg_random(&state);
        if (pointers[i] && t->tensors[i].role != KG_ROLE_OUT)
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
