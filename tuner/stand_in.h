/* Verifying an absent GPU's variants on the CPU target that has its wave width. */
#pragma once

#include "tuner/crew.h"

typedef struct kg_stand_in kg_stand_in;

/* `config` is the absent GPU's. On failure it must still be closed. */
kgen_status kg_stand_in_open(const kg_crew_config *config, kg_stand_in **out);
void kg_stand_in_close(kg_stand_in *s);

/* Runs it on a small problem, unless it has passed on one much like that. One that cannot run there
 * keeps its outcome, with a message that says why it is not verified. */
kgen_status kg_stand_in_verify(kg_stand_in *s, kg_attempt *attempt);
