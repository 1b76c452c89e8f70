/* The order in which a problem's variants are tried. The seed and the calls so far fix it. */
#pragma once

#include "gen/space.h"

typedef struct kg_search kg_search;

typedef struct {
    const kg_template *t;
    const kg_target *target;
    const kg_settings *problem; /* params that it has given stay fixed */
    uint64_t seed;
    int most_trials; /* INT32_MAX if only time limits them */
    bool is_timed;   /* else no time will be reported, and the points are to differ the most */
} kg_search_request;

/* It lives in the arena, and borrows what the request points to. */
kgen_status kg_search_open(kg_arena *arena, const kg_search_request *request, kg_search **out);

/* Marks a point as tried, whether or not it is in the space. False if it already was. */
bool kg_search_claim(kg_search *search, const kg_point *point);

/* Claims the next point. Others may still be waiting for their report. False when none is left. */
bool kg_search_next(kg_search *search, kg_point *point);

/* Whether stages are tuned apart. Then the last pick should wait for the others' reports. */
bool kg_search_has_stages(const kg_search *search);

/* Claims a mix of stages' settings that were tried before, if one is worth a trial. */
bool kg_search_next_mix(kg_search *search, kg_point *point);

/* Of a point that was claimed. INFINITY stands for a failure. */
void kg_search_report(kg_search *search, const kg_point *point, double time);

/* Whether any pick so far went by the times. */
bool kg_search_is_guided(const kg_search *search);

/* How many points there are, tried or not; INT32_MAX if too many to list. Where stages are tuned
 * apart, it is the sum of theirs, and a few mixes come on top. */
int kg_search_size(const kg_search *search);
