/* Seeded random numbers (SplitMix64), the same on every machine. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t kg_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static inline int kg_random_below(uint64_t *state, int bound) {
    return (int)(((kg_random(state) >> 32) * (uint64_t)bound) >> 32);
}

/* Fills `order` with 0 .. count-1, shuffled unless the state is 0. */
static inline void kg_random_order(uint64_t *state, int *order, int count) {
    for (int i = 0; i < count; i++) {
        int other = *state ? kg_random_below(state, i + 1) : i;
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}
