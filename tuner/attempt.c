#include "tuner/attempt.h"

#include <stdarg.h>
#include <stdio.h>

void kg_attempt_fail(kg_attempt *attempt, kg_trial_outcome outcome, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(attempt->message, sizeof attempt->message, format, arguments);
    va_end(arguments);
    attempt->outcome = outcome;
    attempt->time = (kg_time){0};
}

kgen_status kg_attempt_inspect(kgen_store *store, const kg_template *t, const kg_target *target,
                               kg_attempt *attempt, kg_footprint *f) {
    if (attempt->outcome != KG_OUTCOME_OK)
        return KGEN_OK;
    kg_arena arena = {0};
    kgen_status status =
        kg_footprint_compile(&arena, store, t, target, &attempt->variant, attempt->binaries_by, f);
    if (status == KGEN_OK)
        status = kg_footprint_behaviour(t, &attempt->variant, f, &attempt->behaviour);
    kg_arena_free(&arena);
    if (status == KGEN_ERROR_COMPILE) {
        kg_attempt_fail(attempt, KG_OUTCOME_COMPILE, "%s", kgen_error_message());
        return KGEN_OK;
    }
    if (status != KGEN_OK || target->vendor == KG_VENDOR_CPU)
        return status;

    json_t *figures = kg_footprint_json(f);
    size_t length =
        json_dumpb(figures, attempt->resources, sizeof attempt->resources, JSON_COMPACT);
    attempt->resources[length < sizeof attempt->resources ? length : 0] = '\0';
    json_decref(figures);
    for (int i = 0; i < f->schedule.count; i++)
        if (f->resources[i].resident_blocks == 0)
            kg_attempt_fail(
                attempt, KG_OUTCOME_UNFIT,
                "a block of %s, with %d shared bytes and %d registers a thread, does not fit %s",
                f->schedule.stages[i]->entry, f->resources[i].shared_bytes,
                f->resources[i].registers, target->arch);
    return KGEN_OK;
}

kgen_status kg_attempt_recall(kgen_store *store, const kg_template *t, const kg_device *device,
                              kg_attempt *attempt) {
    kg_trial_outcome fault = KG_OUTCOME_OK;
    if (attempt->outcome == KG_OUTCOME_OK)
        KG_TRY(kg_known_fault(store, t, device, &attempt->variant, &fault));
    if (fault == KG_OUTCOME_WRONG)
        kg_attempt_fail(attempt, KG_OUTCOME_WRONG,
                        "its code gave wrong results in an earlier trial");
    return KGEN_OK;
}

void kg_describe_attempt(const kg_template *t, const kg_device *device, const kg_attempt *attempt,
                         kg_record_keys *keys) {
    kg_record_keys_of(t, device, &attempt->variant, keys);
    kg_record *record = &keys->record;
    bool passed = attempt->outcome == KG_OUTCOME_OK;
    const char *own = device->target.vendor == KG_VENDOR_CPU ? "cpu" : "device";
    record->inputs = attempt->inputs;
    record->outcome = attempt->outcome;
    record->message = *attempt->message ? attempt->message : NULL;
    record->evidence = device->is_absent ? "estimated" : "measured";
    record->verified = !passed                  ? "none"
                       : !device->is_absent     ? own
                       : attempt->passed_on_cpu ? "cpu"
                                                : "none";
    record->time = attempt->time;
    record->resources = *attempt->resources ? attempt->resources : NULL;
    record->compiler = attempt->binaries_by;
    if (!record->compiler &&
        kg_compiler_for(&device->target)->identify(&record->compiler) != KGEN_OK)
        record->compiler = "none"; /* it ran from a stored binary */
}
