#include "tuner/session.h"

kgen_status kg_session_open(const char *template_name, const char *device, const char *database,
                            kg_session *s) {
    *s = (kg_session){0};
    KG_TRY(kg_template_load(template_name, &s->t));
    KG_TRY(kg_template_load_embedded("kgen/probe", &s->probe));
    KG_TRY(kg_device_open(device, &s->device));
    KG_TRY(kgen_store_open(&s->store));
    KG_TRY(kgen_store_add(s->store, database, KGEN_DATABASE_LOCAL));
    s->tools = s->variants = (kg_loader){s->store, s->device, NULL};
    return s->device->ops->enter(s->device);
}

void kg_session_close(kg_session *s) {
    kg_loader_clear(&s->variants);
    kg_loader_clear(&s->tools);
    kg_device_close(s->device);
    kgen_store_close(s->store);
    kg_template_free(s->probe);
    kg_template_free(s->t);
    *s = (kg_session){0};
}

kgen_status kg_session_finish(const kg_session *s) {
    return s->device->ops->copy(s->device, NULL, NULL, 0);
}

kgen_status kg_launch_with(const kgen_plan *plan, void *const *tensors, const double *scalars,
                           void *workspace, void *stream) {
    return kgen_launch(plan, &(kgen_call){tensors, (size_t)plan->t->tensor_count, scalars,
                                          (size_t)plan->t->scalar_count, workspace,
                                          plan->workspace_bytes, stream});
}
