/* A space whose stages can be tuned apart. A *family* is one setting of the params that stages
 * share. Its other params fall into *groups* that no stage and no constraint ties together, so any
 * setting of each group makes a legal variant with any of the others'. */
#pragma once

#include "gen/space.h"

typedef struct {
    uint32_t params, stages; /* a bit for each */
    kg_point *settings;      /* sorted, and 0 for the other params */
    int count;
    int start; /* the setting nearest to the defaults */
} kg_group;

typedef struct {
    kg_point shared; /* 0 for the groups' params */
    kg_group groups[KG_MAX_STAGES];
    int group_count;
} kg_family;

typedef struct {
    kg_family *items;
    int count;         /* 0 if the space does not fall apart */
    bool is_preferred; /* else no variant met the preferences */
} kg_families;

/* A member of a family, as a setting of each group. */
typedef struct {
    int settings[KG_MAX_STAGES];
} kg_member;

/* Params that `problem` has given stay fixed. A vast group is sampled. */
kgen_status kg_families_find(kg_arena *arena, const kg_template *t, const kg_target *target,
                             const kg_settings *problem, uint64_t seed, kg_families *families);

kg_member kg_family_start(const kg_family *family);

kg_point kg_family_point(const kg_family *family, const kg_member *member);

/* The most settings that one of its groups has. */
int kg_family_longest(const kg_family *family);

/* The index of the point's family, or -1 if it is not listed. */
int kg_families_locate(const kg_families *families, const kg_point *point, kg_member *member);

/* Puts the positions of a group's settings in some order. */
typedef kgen_status kg_group_orderer(void *context, const kg_family *family, int group, int *order);

/* The fewest variants that have every setting: a family's first takes the first of each group, and
 * so on. A group that runs out starts again. */
kgen_status kg_families_cover(kg_arena *arena, const kg_families *families,
                              kg_group_orderer *put_in_order, void *context, kg_space *space);
