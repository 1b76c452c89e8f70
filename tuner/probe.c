#include "tuner/probe.h"

#include <inttypes.h>
#include <stdio.h>

static kgen_status run_probe(kg_session *s, const char *arguments, void *const pointers[3],
                             double a, double b) {
    kg_settings settings;
    KG_TRY(kg_problem_parse(s->probe, &s->device->target, arguments, &settings));
    kg_arena arena = {0};
    kg_pipeline pipeline;
    kgen_status status = kg_pipeline_build(&arena, &s->tools, s->probe, &s->probe->stages,
                                           settings.slots, NULL, &pipeline);
    if (status == KGEN_OK)
        status = kg_pipeline_launch(&pipeline, pointers, (double[]){a, b}, NULL, s->device->stream);
    kg_arena_free(&arena);
    return status;
}

kgen_status kg_probe_fill(kg_session *s, void *tensor, const kg_layout *layout, const kg_fill *fill,
                          uint64_t seed) {
    if (fill->kind == KG_FILL_ZERO)
        return s->device->ops->fill(s->device, tensor, 0, layout->bytes);
    char arguments[128];
    snprintf(arguments, sizeof arguments, "action=fill dtype=%s count=%zu mode=%d salt=%" PRIu64,
             layout->dtype->name, layout->count, (int)fill->kind, seed >> 1);
    return run_probe(s, arguments, (void *[3]){tensor}, fill->a, fill->b);
}

kgen_status kg_probe_compare(kg_session *s, void *tensor, void *expected, const kg_layout *layout,
                             const kg_comparison *comparison, void *faults) {
    char arguments[128];
    snprintf(arguments, sizeof arguments, "action=compare dtype=%s count=%zu mode=%d",
             layout->dtype->name, layout->count, comparison->mode == KG_COMPARE_BITS);
    return run_probe(s, arguments, (void *[3]){tensor, expected, faults}, comparison->relative,
                     comparison->absolute);
}

/* It is the comparing kernel with nowhere to report to, which saves compiling another. */
kgen_status kg_probe_spoil(kg_session *s, void *tensor, void *expected, const kg_layout *layout,
                           const kg_comparison *comparison) {
    return kg_probe_compare(s, tensor, expected, layout, comparison, NULL);
}

kgen_status kg_probe_digest(kg_session *s, void *memory, size_t bytes, void *sum) {
    char arguments[128];
    size_t skew = (uintptr_t)memory % 8;
    snprintf(arguments, sizeof arguments, "action=digest count=%zu", bytes + skew);
    return run_probe(s, arguments, (void *[3]){(char *)memory - skew, NULL, sum}, 0, 0);
}
