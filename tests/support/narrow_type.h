/* FP8 and FP4 on the host, by tables of the values that their codes stand for. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;
    int mantissa_bits, bias, last_code, sign;
    bool is_fnuz;
} narrow_type;

enum { E4M3, E5M2, E4M3_FNUZ, E5M2_FNUZ, E2M1, NARROW_TYPES };

extern const narrow_type narrow_types[NARROW_TYPES];

/* Of a code from 0 to the type's last. */
float narrow_value(int type, int code);

/* The nearest code, and the even one of two. */
int narrow_code(int type, double value);
