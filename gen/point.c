#include "gen/point.h"

#include <string.h>

kg_point kg_point_of(const kg_template *t, const kg_settings *variant) {
    kg_point point = {{0}};
    for (int slot = t->params.first; slot < t->params.end; slot++)
        point.choice[slot - t->params.first] =
            (uint8_t)kg_value_index(&t->variables[slot], variant->slots[slot]);
    return point;
}

kgen_status kg_point_variant(const kg_template *t, const kg_target *target,
                             const kg_settings *problem, const kg_point *point,
                             kg_settings *variant) {
    *variant = *problem;
    for (int slot = t->params.first; slot < t->params.end; slot++) {
        variant->slots[slot] = t->variables[slot].values[point->choice[slot - t->params.first]];
        variant->given[slot] = true;
    }
    return kg_variant_complete(t, target, variant);
}

kg_point kg_point_of_defaults(const kg_template *t, const kg_settings *problem) {
    kg_settings s = *problem;
    for (int slot = t->params.first; slot < t->params.end; slot++)
        if (kg_settings_complete(t, (kg_slots){slot, slot + 1}, &s) != KGEN_OK)
            s.slots[slot] = t->variables[slot].values[0];
    return kg_point_of(t, &s);
}

kg_point kg_point_within(const kg_point *point, uint32_t params) {
    kg_point part;
    for (int p = 0; p < KG_MAX_PARAMS; p++)
        part.choice[p] = params >> p & 1 ? point->choice[p] : 0;
    return part;
}

int kg_point_compare(const void *a, const void *b) {
    return memcmp(a, b, sizeof(kg_point));
}
