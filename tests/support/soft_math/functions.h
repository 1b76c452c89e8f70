/* Each function of soft_math.cuh, and the most that its double may be off, in units of the last
 * place. It is both C and C++. */
#pragma once

/* clang-format off */
#define EACH_FUNCTION(UNARY, BINARY)                                                               \
    UNARY(exp, 2) UNARY(exp2, 2) UNARY(expm1, 4) UNARY(log, 3) UNARY(log2, 4) UNARY(log10, 5)      \
    UNARY(log1p, 5) UNARY(cbrt, 2) UNARY(sin, 3) UNARY(cos, 3) UNARY(tan, 5) UNARY(asin, 4)        \
    UNARY(acos, 4) UNARY(atan, 3) UNARY(sinh, 5) UNARY(cosh, 5) UNARY(tanh, 5) UNARY(erf, 8)       \
    UNARY(erfc, 32) UNARY(exp10, 2048) BINARY(pow, 2048) BINARY(fmod, 0) BINARY(atan2, 4)          \
    BINARY(hypot, 2)
/* clang-format on */
