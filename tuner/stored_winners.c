/* A database's winners as problems small enough to check. */
#include <stdio.h>
#include <string.h>

#include "tuner/shrink.h"
#include "tuner/tune.h"

enum { MOST_WINNERS = 4096, SMALL_BYTES = 256 << 10 };

typedef struct {
    const kg_template *t;
    const kg_target *target;
    kg_stored_winner *winners;
    int count;
} collection;

/* One that is no longer legal is never dispatched, so it is left out. */
static kgen_status collect(void *context, const kg_record *record) {
    collection *c = context;
    kg_stored_winner *next = &c->winners[c->count];
    kg_settings problem, variant;
    size_t bytes;
    if (kg_problem_parse(c->t, c->target, record->arguments_text, &problem) != KGEN_OK ||
        kg_variant_parse(c->t, c->target, &problem, record->params_text, &variant) != KGEN_OK)
        return KGEN_OK;
    snprintf(next->compiler, sizeof next->compiler, "%s", record->compiler);
    KG_TRY(kg_code_hash(c->t, c->target, &variant, &next->code));
    for (const kg_stored_winner *w = c->winners; w < next; w++)
        if (strcmp(w->code.hex, next->code.hex) == 0 && strcmp(w->compiler, next->compiler) == 0)
            return KGEN_OK;
    if (++c->count > MOST_WINNERS)
        return kg_invalid("the database has more than %d different winners to check", MOST_WINNERS);
    return kg_shrink(c->t, c->target, &variant, SMALL_BYTES, &next->problem, &bytes);
}

kgen_status kg_shrink_winners(kg_arena *arena, kg_db *db, const kg_template *t,
                              const kg_device *device, kg_stored_winner **winners, int *count) {
    collection c = {t, &device->target, NULL, 0};
    KG_NEW(arena, c.winners, MOST_WINNERS + 1);
    KG_TRY(kg_db_each_winner(
        db, &(kg_record){.template_name = t->name, .arch = device->target.arch}, collect, &c));
    *winners = c.winners;
    *count = c.count;
    return KGEN_OK;
}
