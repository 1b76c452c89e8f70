#include "tests/support/narrow_type.h"

#include <math.h>

const narrow_type narrow_types[] = {{"e4m3", 3, 7, 0x7e, 0x80, false},
                                    {"e5m2", 2, 15, 0x7b, 0x80, false},
                                    {"e4m3fnuz", 3, 8, 0x7f, 0x80, true},
                                    {"e5m2fnuz", 2, 16, 0x7f, 0x80, true},
                                    {"e2m1", 1, 1, 7, 8, false}};

/* The step starts at the least value, and doubles with each binade after the first two. */
float narrow_value(int type, int code) {
    static float tables[NARROW_TYPES][128];
    const narrow_type *t = &narrow_types[type];
    float *values = tables[type];
    for (int i = 0; values[t->last_code] == 0; i++) {
        int binade = i >> t->mantissa_bits;
        values[i + 1] = values[i] + ldexpf(1, (binade ? binade : 1) - t->bias - t->mantissa_bits);
    }
    return values[code];
}

int narrow_code(int type, double value) {
    const narrow_type *t = &narrow_types[type];
    if (isnan(value))
        return t->is_fnuz ? 0x80 : 0x7f;
    int code = 0;
    for (; code < t->last_code; code++) {
        double halfway = (narrow_value(type, code) + narrow_value(type, code + 1)) / 2;
        if (fabs(value) < halfway || (fabs(value) == halfway && code % 2 == 0))
            break;
    }
    return signbit(value) && (code || !t->is_fnuz) ? code | t->sign : code;
}
