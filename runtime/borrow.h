/* What a shape can take from the winners of others. A tile that covers one shape well may leave
 * multiprocessors idle on the next, and the stages' stated work shows it. */
#pragma once

#include "runtime/contest.h"

/* Chooses among the default and the closest winners, as they are and adapted to this shape. It
 * finds none if the stated work cannot judge a winner that suits, if one is an estimate, or if the
 * best would need a compiler that is not here. */
kgen_status kg_borrow(kg_contest *c, kg_choice *choice, bool *found);
