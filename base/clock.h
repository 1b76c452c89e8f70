#pragma once

#include <time.h>

/* Seconds on a clock that never goes back. */
static inline double kg_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
