/* `moe` worked out on the host, in doubles. */
#pragma once

#include "tests/support/moe_case.h"

typedef struct {
    int expert;
    double weight;
} moe_choice;

/* Each token's top_k choices, from the best down. */
moe_choice *moe_route_on_host(const moe_case *c);

/* Gives random weights, scales, zero points and biases to the experts that some token chooses. */
void moe_fill_chosen_experts(const moe_case *c);

/* `label` names the run in a failure. */
void assert_moe_matches_host(const moe_case *c, const char *label);
