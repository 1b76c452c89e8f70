/* Shows a space of families to the search as a much smaller one. For each family it lists a centre,
 * which is its fastest variant so far, and the variants that differ from that in one group. When
 * the centre moves, they move with it, and keep the times that their settings' shares predict. */
#pragma once

#include "tuner/search_shares.h"

typedef struct kg_family_view kg_family_view;

typedef struct {
    kg_domain domain; /* the listed variants, as they are at first */
    kg_ledger *view;
    kg_domain nothing_listed;
    kg_ledger tried; /* the variants that really were */
    kg_family_trial *trials;
    int trials_placed;
    kg_family_view *families;
    bool has_passed; /* a variant in the view */
} kg_stages_search;

/* Opens `view`, which it keeps up to date. */
kgen_status kg_stages_open(kg_arena *arena, const kg_domain *domain, uint64_t *random,
                           kg_ledger *view, kg_stages_search *stages);

/* Takes the claims and reports of `tried` into the view. */
void kg_stages_update(kg_stages_search *stages);

/* A mix of tried settings that is worth a trial, in the fastest family that has one. */
bool kg_stages_mix(const kg_stages_search *stages, kg_point *point);

/* Turns a point of the view into its family's centre, if that is untried. */
void kg_stages_enter_by_centre(const kg_stages_search *stages, kg_point *point);
