/* The variants that families hold. */
#include <stdlib.h>
#include <string.h>

#include "tuner/families.h"

kg_member kg_family_start(const kg_family *family) {
    kg_member member = {{0}};
    for (int g = 0; g < family->group_count; g++)
        member.settings[g] = family->groups[g].start;
    return member;
}

kg_point kg_family_point(const kg_family *family, const kg_member *member) {
    kg_point point = family->shared;
    for (int g = 0; g < family->group_count; g++)
        for (int p = 0; p < KG_MAX_PARAMS; p++)
            point.choice[p] |= family->groups[g].settings[member->settings[g]].choice[p];
    return point;
}

static bool locate_in(const kg_family *family, const kg_point *point, kg_member *member) {
    uint32_t shared = UINT32_MAX;
    for (int g = 0; g < family->group_count; g++)
        shared &= ~family->groups[g].params;
    kg_point key = kg_point_within(point, shared);
    if (kg_point_compare(&key, &family->shared) != 0)
        return false;
    for (int g = 0; g < family->group_count; g++) {
        const kg_group *group = &family->groups[g];
        key = kg_point_within(point, group->params);
        const kg_point *found =
            bsearch(&key, group->settings, (size_t)group->count, sizeof key, kg_point_compare);
        if (!found)
            return false;
        member->settings[g] = (int)(found - group->settings);
    }
    return true;
}

int kg_families_locate(const kg_families *families, const kg_point *point, kg_member *member) {
    int index = families->count - 1;
    while (index >= 0 && !locate_in(&families->items[index], point, member))
        index--;
    return index;
}

int kg_family_longest(const kg_family *family) {
    int longest = 0;
    for (int g = 0; g < family->group_count; g++)
        longest = family->groups[g].count > longest ? family->groups[g].count : longest;
    return longest;
}

kgen_status kg_families_cover(kg_arena *arena, const kg_families *families,
                              kg_group_orderer *put_in_order, void *context, kg_space *space) {
    const kg_family *end = families->items + families->count;
    int total = 0, *orders[KG_MAX_STAGES];
    for (const kg_family *family = families->items; family < end; family++)
        total += kg_family_longest(family);
    *space = (kg_space){.is_whole = true, .is_preferred = families->is_preferred};
    KG_NEW(arena, space->points, total);
    for (const kg_family *family = families->items; family < end; family++) {
        for (int g = 0; g < family->group_count; g++) {
            KG_NEW(arena, orders[g], family->groups[g].count);
            KG_TRY(put_in_order(context, family, g, orders[g]));
        }
        for (int i = 0; i < kg_family_longest(family); i++) {
            kg_member member = {{0}};
            for (int g = 0; g < family->group_count; g++)
                member.settings[g] = orders[g][i % family->groups[g].count];
            space->points[space->count++] = kg_family_point(family, &member);
        }
    }
    return KGEN_OK;
}
