#include "tuner/stand_in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/targets.h"
#include "tuner/fixture.h"
#include "tuner/shrink.h"

enum { SMALL_BYTES = 2 << 20, MOST_CPU_BYTES = 256 << 20 };

/* A small matrix product takes seconds there, and a busy machine must not make that a hang. */
#define USUAL_TIMEOUT_SECONDS 180.0

typedef struct verdict {
    kg_settings small;
    kg_hash code;
    const char *compile_failure; /* NULL if it passed */
    struct verdict *earlier;
} verdict;

struct kg_stand_in {
    const kg_template *t;
    const kg_target *gpu, *cpu;
    kg_crew *crew;
    kg_arena arena;
    verdict *latest;
};

kgen_status kg_stand_in_open(const kg_crew_config *config, kg_stand_in **out) {
    const kg_target *gpu = &config->device->target;
    kg_device cpu = {.target = *kg_stand_in_for(gpu)};
    kg_crew_config own = *config;
    own.device_name = cpu.target.arch;
    own.device = &cpu;
    own.will_time = false;
    own.timeout = config->timeout > 0 ? config->timeout : USUAL_TIMEOUT_SECONDS;
    if (!kg_needs_expected(config->t))
        own.input = own.expected = NULL;
    KG_KEEP(*out, malloc(sizeof **out));
    **out = (kg_stand_in){config->t, gpu, .cpu = kg_stand_in_for(gpu)};
    return kg_crew_open(&own, &(*out)->crew);
}

void kg_stand_in_close(kg_stand_in *s) {
    if (!s)
        return;
    kg_crew_close(s->crew);
    kg_arena_free(&s->arena);
    free(s);
}

static bool agree(const kg_settings *a, const kg_settings *b, kg_slots slots) {
    return memcmp(a->slots + slots.first, b->slots + slots.first,
                  (size_t)(slots.end - slots.first) * sizeof *a->slots) == 0;
}

/* Shrinking halves dims, so it leaves them anywhere within a factor of two. */
static bool settles(const kg_template *t, const verdict *known, const verdict *next) {
    if (strcmp(known->code.hex, next->code.hex) != 0)
        return false;
    if (known->compile_failure)
        return true;
    for (int slot = t->dims.first; slot < t->dims.end; slot++)
        if (known->small.slots[slot] < next->small.slots[slot] &&
            known->small.slots[slot] <= next->small.slots[slot] / 2)
            return false;
    return agree(&known->small, &next->small, t->options) &&
           agree(&known->small, &next->small, t->params);
}

static kgen_status remember(kg_stand_in *s, verdict learnt, const kg_attempt *run) {
    if (run->outcome == KG_OUTCOME_COMPILE)
        KG_KEEP(learnt.compile_failure, kg_arena_format(&s->arena, "%s", run->message));
    else if (run->outcome != KG_OUTCOME_OK)
        return KGEN_OK;
    learnt.earlier = s->latest;
    KG_NEW(&s->arena, s->latest, 1);
    *s->latest = learnt;
    return KGEN_OK;
}

/* The stages keep the GPU's facts, so that they are the code that ships. Only the test data and the
 * reference take the CPU target's. INVALID and COMPILE mean that it cannot run there. */
static kgen_status run_small(kg_stand_in *s, const kg_settings *variant, kg_attempt *run) {
    const kg_template *t = s->t;
    kg_schedule schedule;
    kg_settings problem;
    verdict next = {0};
    size_t bytes,
        most_bytes = kg_needs_expected(t) ? SIZE_MAX : SMALL_BYTES; /* files have one shape */
    KG_TRY(kg_schedule_stages(t, &t->stages, s->cpu, variant->slots, &schedule));
    KG_TRY(kg_shrink(t, s->gpu, variant, most_bytes, &next.small, &bytes));
    KG_TRY(kg_code_hash(t, s->gpu, &next.small, &next.code));
    for (const verdict *known = s->latest; known; known = known->earlier)
        if (settles(t, known, &next))
            return known->compile_failure
                       ? kg_fail(KGEN_ERROR_COMPILE, "%s", known->compile_failure)
                       : KGEN_OK;
    if (bytes > MOST_CPU_BYTES)
        return kg_invalid("its tensors cannot shrink below %zu MiB", bytes >> 20);

    run->variant = next.small;
    KG_TRY(kg_problem_transfer(t, s->cpu, &next.small, &problem));
    KG_TRY(kg_crew_take_problem(s->crew, &problem));
    KG_TRY(kg_crew_try(s->crew, run, true, 0));
    KG_TRY(remember(s, next, run));
    return run->outcome == KG_OUTCOME_COMPILE ? kg_fail(KGEN_ERROR_COMPILE, "%s", run->message)
                                              : KGEN_OK;
}

kgen_status kg_stand_in_verify(kg_stand_in *s, kg_attempt *attempt) {
    kg_attempt run = {0};
    kg_settings_text dims;
    kgen_status status = run_small(s, &attempt->variant, &run);
    if (status == KGEN_ERROR_INVALID || status == KGEN_ERROR_COMPILE) {
        snprintf(
            attempt->message, sizeof attempt->message,
            "NOT VERIFIED until `kgen check` runs on the card; the CPU target cannot run it: %s",
            kgen_error_message());
        return KGEN_OK;
    }
    KG_TRY(status);
    attempt->passed_on_cpu = run.outcome == KG_OUTCOME_OK;
    if (!attempt->passed_on_cpu)
        kg_attempt_fail(attempt, run.outcome, "on %s with %s: %s", s->cpu->arch,
                        kg_settings_format(s->t, &run.variant, s->t->dims, KG_STYLE_PLAIN, &dims),
                        run.message);
    return KGEN_OK;
}
