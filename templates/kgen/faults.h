/* What a checking kernel tells the tuner. It starts zeroed. It is both C and C++. */
#pragma once

typedef struct {
    unsigned long long count;
    long long at;
    char message[112];
} kgen_faults;
