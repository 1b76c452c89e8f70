/* The order in which a space's variants are tried. A seed and the times seen so far fix it.
 *
 * It spreads out first, taking the variants whose values have been tried least. Once it has times,
 * two picks in three are the nearest untried neighbours of the fastest few. */
#pragma once

#include "gen/space.h"

typedef struct kg_search kg_search;

/* It lives in the arena. */
kgen_status kg_search_start(kg_arena *arena, const kg_template *t, const kg_space *space,
                            uint64_t seed, kg_search **out);

/* Marks a point as tried, whether or not it is in the space. False if it already was. */
bool kg_search_claim(kg_search *search, const kg_point *point);

/* Claims the next point. False when none is left. */
bool kg_search_next(kg_search *search, kg_point *point);

void kg_search_report(kg_search *search, const kg_point *point, double time);

/* The fastest points reported, in order. Gives how many it wrote. */
enum { KG_SEARCH_LEADERS = 5 };
int kg_search_leaders(const kg_search *search, kg_point leaders[KG_SEARCH_LEADERS]);

/* How many points there are, tried or not. */
int kg_search_size(const kg_search *search);
