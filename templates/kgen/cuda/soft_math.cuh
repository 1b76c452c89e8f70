// The maths functions that AMD has no instruction for, where there is no ROCm library. Most work in
// double, which these GPUs run at full rate, and a float's result is that rounded. tanh and erf of
// a float are in every activation, so they have versions of their own.
#pragma once

namespace kgen::soft {

constexpr double pi = 0x1.921fb54442d18p1, ln2 = 0x1.62e42fefa39efp-1;
constexpr double inf = __builtin_inf(), nan = __builtin_nan("");

// ---- Exponentials and logarithms ----

// e^r - 1 by its series, for |r| up to ln(2) / 2.
__device__ inline double expm1_near_zero(double r) {
    double sum = 1;
#pragma unroll
    for (int n = 14; n > 1; n--)
        sum = __builtin_fma(sum, r * (1.0 / n), 1.0);
    return sum * r;
}

// Gives m, where e^x is (1 + m) * 2^power.
__device__ inline double split_exp(double x, int &power) {
    double limited = __builtin_fmin(__builtin_fmax(x, -1100), 1100);
    double k = __builtin_rint(limited * (1 / ln2));
    power = int(k);
    double r = __builtin_fma(k, -0x1.abc9e3b39803fp-56, __builtin_fma(k, -ln2, limited));
    return x != x ? x : expm1_near_zero(r);
}

__device__ inline double exp(double x) {
    int power;
    double m = split_exp(x, power);
    return __builtin_ldexp(1 + m, power);
}

__device__ inline double expm1(double x) {
    int power;
    double m = split_exp(x, power), scale = __builtin_ldexp(1.0, power);
    return x == 0 ? x : power > 60 ? exp(x) : __builtin_fma(m, scale, scale - 1);
}

__device__ inline double exp2(double x) {
    double limited = __builtin_fmin(__builtin_fmax(x, -1100), 1100), k = __builtin_rint(limited);
    return x != x ? x : __builtin_ldexp(1 + expm1_near_zero((limited - k) * ln2), int(k));
}

// Gives ln(m), where x is m * 2^power and m is near 1: twice the series of atanh.
__device__ inline double split_log(double x, int &power) {
    double m = __builtin_frexp(x, &power);
    if (!(x > 0 && x < inf))
        return power = 0, x == 0 ? -inf : x < 0 ? nan : x;
    if (m < 0.7071)
        m *= 2, power--;
    double s = (m - 1) / (m + 1), sum = 0;
#pragma unroll
    for (int n = 21; n > 1; n -= 2)
        sum = (sum + 2.0 / n) * (s * s);
    return __builtin_fma(sum, s, 2 * s);
}

__device__ inline double log(double x) {
    int power;
    double rest = split_log(x, power);
    return __builtin_fma(double(power), ln2, rest);
}

__device__ inline double log2(double x) {
    int power;
    double rest = split_log(x, power);
    return __builtin_fma(rest, 1 / ln2, double(power));
}

__device__ inline double log10(double x) {
    double near = log(x) * 0.43429448190325182765, whole = __builtin_rint(near);
    return __builtin_fabs(near - whole) < 4e-16 * whole ? whole : near;
}

// The quotient makes up for what 1 + x loses.
__device__ inline double log1p(double x) {
    double sum = 1 + x;
    return sum == 1 || x == inf ? x : log(sum) * (x / (sum - 1));
}

// Small whole powers are multiplied out, so that pow(3, 2) is exactly 9.
__device__ inline double pow(double x, double y) {
    double size = __builtin_fabs(x), result = 1;
    bool is_whole = y == __builtin_rint(y), is_odd = is_whole && y / 2 != __builtin_rint(y / 2);
    if (is_whole && y >= 0 && y <= 32) {
        for (int rest = int(y); rest; rest /= 2, size *= size)
            result *= rest & 1 ? size : 1;
    } else if (size != 1 || (x < 0 && y != y)) {
        result = exp2(y * log2(size));
    }
    if (x < 0 && x > -inf && !is_whole)
        return nan;
    return is_odd ? __builtin_copysign(result, x) : result;
}

__device__ inline double exp10(double x) {
    return pow(10, x);
}

// One step of Newton's method takes away the error of the logarithm.
__device__ inline double cbrt(double x) {
    double root = __builtin_copysign(exp2(log2(__builtin_fabs(x)) / 3), x);
    return x == 0 || __builtin_fabs(x) == inf ? x : root + (x / root / root - root) / 3;
}

__device__ inline double hypot(double a, double b) {
    if (__builtin_fabs(a) == inf || __builtin_fabs(b) == inf)
        return inf;
    int power;
    __builtin_frexp(__builtin_fmax(__builtin_fabs(a), __builtin_fabs(b)), &power);
    a = __builtin_ldexp(a, -power), b = __builtin_ldexp(b, -power);
    return __builtin_ldexp(__builtin_sqrt(a * a + b * b), power);
}

// Long division, in which every subtraction is exact.
__device__ inline double fmod(double x, double y) {
    double rest = __builtin_fabs(x), divisor = __builtin_fabs(y);
    if (!(rest < inf && divisor > 0))
        return nan;
    while (rest >= divisor) {
        int of_rest, of_divisor;
        bool is_less = __builtin_frexp(rest, &of_rest) < __builtin_frexp(divisor, &of_divisor);
        rest -= __builtin_ldexp(divisor, of_rest - of_divisor - is_less);
    }
    return __builtin_copysign(rest, x);
}

// ---- Angles ----

// Of a large x, only 192 bits of 2 / pi matter: earlier ones give whole turns.
__device__ inline double reduce_large(double x, int &quarters) {
    static constexpr u64 two_over_pi[] = {0,
                                          0xa2f9836e4e441529,
                                          0xfc2757d1f534ddc0,
                                          0xdb6295993c439041,
                                          0xfe5163abdebbc561,
                                          0xb7246e3a424dd2e0,
                                          0x06492eea09d1921c,
                                          0xfe1deb1cb129a73e,
                                          0xe88235f52ebb4484,
                                          0xe99c7026b45f7e41,
                                          0x3991d639835339f4,
                                          0x9c845f8bbdf9283b,
                                          0x1ff897ffde05980f,
                                          0xef2f118b5a0a6d1f,
                                          0x6d367ecf27cb09b7,
                                          0x4f463f669e5fea2d,
                                          0x7527bac7ebe5f17b,
                                          0x3d0739f78a5292ea,
                                          0x6bfb5fb11f8d5d08,
                                          0x56033046fc7b6bab};
    int power;
    u64 whole = u64(__builtin_frexp(x, &power) * 0x1p53), words[3];
    int first_bit = power - 53 - 2 + 64;
    for (int i = 0; i < 3; i++) {
        const u64 *pair = two_over_pi + first_bit / 64 + i;
        words[i] = u64((__uint128_t(pair[0]) << 64 | pair[1]) << first_bit % 64 >> 64);
    }
    __uint128_t turns = (__uint128_t(whole * words[0]) << 64) + __uint128_t(whole) * words[1] +
                        (__uint128_t(whole) * words[2] >> 64);
    quarters = int((turns + (__uint128_t(1) << 125)) >> 126);
    turns <<= 2;
    return (double(i64(turns >> 64)) + double(u64(turns)) * 0x1p-64) * 0x1p-64 * (pi / 2);
}

// Of x, which is not negative, plus so many quarter turns.
__device__ inline double sine(double x, int more_quarters) {
    if (!(x < inf))
        return nan;
    int quarters;
    double r;
    if (x < 0x1p30) {
        double k = __builtin_rint(x * (2 / pi));
        quarters = int(k);
        r = __builtin_fma(k, -0x1.1a62633145c07p-54, __builtin_fma(k, -pi / 2, x));
        r = __builtin_fma(k, 0x1.f1976b7ed8fbcp-110, r);
    } else {
        r = reduce_large(x, quarters);
    }
    quarters += more_quarters;
    double sum = 1;
#pragma unroll
    for (int n = 16; n > 0; n -= 2)
        sum = 1 - sum * (r * r) * (quarters & 1 ? 1.0 / (n * (n - 1)) : 1.0 / (n * (n + 1)));
    sum *= quarters & 1 ? 1 : r;
    return quarters & 2 ? -sum : sum;
}

__device__ inline double sin(double x) {
    return __builtin_copysign(1.0, x) * sine(__builtin_fabs(x), 0);
}

__device__ inline double cos(double x) {
    return sine(__builtin_fabs(x), 1);
}

__device__ inline double tan(double x) {
    return sin(x) / cos(x);
}

// The angle is brought under a sixteenth of a turn, where the series is short.
__device__ inline double atan(double x) {
    double t = __builtin_fabs(x), base = t > 2.4142 ? pi / 2 : t > 0.4142 ? pi / 4 : 0, sum = 0;
    t = t > 2.4142 ? -1 / t : t > 0.4142 ? (t - 1) / (t + 1) : t;
#pragma unroll
    for (int n = 41; n > 1; n -= 2)
        sum = -(sum + 1.0 / n) * (t * t);
    return __builtin_copysign(base + __builtin_fma(sum, t, t), x);
}

__device__ inline double atan2(double y, double x) {
    double up = __builtin_fabs(y), across = __builtin_fabs(x);
    double angle = atan(up != across ? up / across : up == 0 ? 0 : 1);
    return __builtin_copysign(__builtin_copysign(1.0, x) < 0 ? pi - angle : angle, y);
}

__device__ inline double asin(double x) {
    return atan2(x, __builtin_sqrt((1 - x) * (1 + x)));
}

__device__ inline double acos(double x) {
    return atan2(__builtin_sqrt((1 - x) * (1 + x)), x);
}

// ---- Hyperbolic and error functions ----

// Through e^(x / 2), which does not overflow before the result does.
__device__ inline double cosh(double x) {
    double root = exp(__builtin_fabs(x) / 2);
    return root / 2 * root + 0.5 / root / root;
}

__device__ inline double sinh(double x) {
    double m = expm1(__builtin_fabs(x));
    return __builtin_copysign(m > 0x1p40 ? cosh(x) : (m + m / (m + 1)) / 2, x);
}

__device__ inline double tanh(double x) {
    double m = expm1(-2 * __builtin_fabs(x));
    return __builtin_copysign(m / (m + 2), x);
}

// e^-(x * x), with what the square's rounding loses.
__device__ inline double gauss(double x) {
    double square = x * x;
    return exp(-square) * (1 - __builtin_fma(x, x, -square));
}

// For |x| up to 1.
__device__ inline double erf_by_series(double x) {
    double sum = 1;
#pragma unroll
    for (int n = 39; n > 1; n -= 2)
        sum = 1 + sum * (x * x) * (2.0 / n);
    return 1.12837916709551257390 * gauss(x) * sum * x;
}

// For x from 1 on, by a continued fraction.
__device__ inline double erfc_by_fraction(double x) {
    x = __builtin_fmin(x, 30);
    double tail = x;
    for (int n = 12 + int(200 / (x * x)); n > 0; n--)
        tail = x + 0.5 * n / tail;
    return 0.56418958354775628695 * gauss(x) / tail;
}

__device__ inline double erf(double x) {
    double size = __builtin_fabs(x);
    return size > 1 ? __builtin_copysign(1 - erfc_by_fraction(size), x) : erf_by_series(x);
}

__device__ inline double erfc(double x) {
    return x > 1 ? erfc_by_fraction(x) : 1 - erf(x);
}

// The coefficients run from the constant term up. All below are least-squares fits.
template <typename... Rest>
__device__ inline float polynomial(float x, float first, Rest... rest) {
    if constexpr (sizeof...(Rest) == 0)
        return first;
    else
        return __builtin_fmaf(polynomial(x, rest...), x, first);
}

__device__ inline float tanh(float x) {
    float size = __builtin_fabsf(x), square = x * x;
    float near = square * polynomial(square, -0.333332964f, 0.133317489f, -0.0537611707f,
                                     0.0207000506f, -0.00576579046f);
    float far = 1 - 2 * quick_divide(1, __builtin_expf(2 * size) + 1);
    return __builtin_copysignf(size < 0.625f ? __builtin_fmaf(near, size, size) : far, x);
}

__device__ inline float erf(float x) {
    float size = __builtin_fabsf(x);
    float near = polynomial(x * x, 0.128379166f, -0.376126269f, 0.112835975f, -0.0268543288f,
                            0.00518931194f, -0.000801885499f, 7.88249711e-05f);
    float log_of_rest =
        polynomial(__builtin_fminf(size, 4) - 1, -1.84960557f, -2.63896263f, -0.84316947f,
                   -0.0412958059f, 0.00955531123f, -0.00159620512f, 0.000131959344f);
    return size > 1 ? __builtin_copysignf(1 - __builtin_expf(log_of_rest), x)
                    : __builtin_fmaf(near, x, x);
}

} // namespace kgen::soft
