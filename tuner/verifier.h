/* Proves a plan right on a problem's data sets.
 *
 * Every run gets inputs made anew, poisoned outputs and workspace, and guards around each. It must
 * leave the inputs and the guards alone, match the reference and satisfy the check. */
#pragma once

#include "tuner/fixture.h"

typedef struct kg_verifier kg_verifier;

/* Runs the reference now, so that a fault of the template's own is never blamed on a variant.
 * KGEN_ERROR_INVALID if the user's expected outputs disagree with it. */
kgen_status kg_verifier_open(kg_fixture *fixture, kg_verifier **out);
void kg_verifier_close(kg_verifier *verifier);

/* Runs every set, then the first again with pointers no better aligned than the plan demands.
 * KGEN_ERROR_WRONG comes with what was wrong, where, and on which data. */
kgen_status kg_verify(kg_verifier *verifier, const kgen_plan *plan);
