// <math.h>. NVRTC has the functions, and the CPU has the host's. On AMD, hipRTC links ROCm's, and
// bare Clang gets those of soft_math.cuh.
#pragma once

#undef INFINITY
#undef NAN
#ifdef __CUDACC_RTC__ // it has no builtins for them
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#else
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL double(INFINITY)
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN
#define CUDART_PI_F float(M_PI)
#define CUDART_INF HUGE_VAL
#define CUDART_PI M_PI

#ifndef __CUDACC_RTC__

// KGEN_EXACT is what every target has instructions for, and KGEN_LIBRARY the rest.
#ifdef __HIP__

#define KGEN_EXACT(T, name, parameters, arguments)                                                 \
    __device__ inline T name parameters {                                                          \
        return __builtin_##name arguments;                                                         \
    }
#ifdef __HIPCC_RTC__
#define KGEN_LIBRARY(T, name, base, bits, parameters, arguments)                                   \
    extern "C" __device__ __attribute__((const)) T __ocml_##base##_f##bits parameters;             \
    __device__ inline T name parameters {                                                          \
        return __ocml_##base##_f##bits arguments;                                                  \
    }
#else
#include "kgen/cuda/soft_math.cuh"
#define KGEN_LIBRARY(T, name, base, bits, parameters, arguments)                                   \
    __device__ inline T name parameters {                                                          \
        return T(kgen::soft::base arguments);                                                      \
    }
#endif

#else
#define KGEN_EXACT(T, name, parameters, arguments) extern "C" T name parameters;
#define KGEN_LIBRARY(T, name, base, bits, parameters, arguments) extern "C" T name parameters;
#endif

#define KGEN_OVERLOAD_1(name)                                                                      \
    __device__ inline float name(float x) {                                                        \
        return name##f(x);                                                                         \
    }
#define KGEN_OVERLOAD_2(name)                                                                      \
    __device__ inline float name(float a, float b) {                                               \
        return name##f(a, b);                                                                      \
    }

#define KGEN_EXACT_1(name)                                                                         \
    KGEN_EXACT(float, name##f, (float x), (x))                                                     \
    KGEN_EXACT(double, name, (double x), (x))                                                      \
    KGEN_OVERLOAD_1(name)
#define KGEN_DOUBLE_1(name)                                                                        \
    KGEN_LIBRARY(double, name, name, 64, (double x), (x))                                          \
    KGEN_OVERLOAD_1(name)
#define KGEN_LIBRARY_1(name)                                                                       \
    KGEN_LIBRARY(float, name##f, name, 32, (float x), (x))                                         \
    KGEN_DOUBLE_1(name)
#define KGEN_LIBRARY_2(name)                                                                       \
    KGEN_LIBRARY(float, name##f, name, 32, (float a, float b), (a, b))                             \
    KGEN_LIBRARY(double, name, name, 64, (double a, double b), (a, b))                             \
    KGEN_OVERLOAD_2(name)

// kgen/device.cuh has a part of each of these.
KGEN_OVERLOAD_1(sqrt)
KGEN_OVERLOAD_1(fabs)
KGEN_OVERLOAD_1(floor)
KGEN_EXACT(double, ceil, (double x), (x))
KGEN_OVERLOAD_1(ceil)
KGEN_EXACT(double, rint, (double x), (x))
KGEN_OVERLOAD_1(rint)
KGEN_EXACT(double, fmin, (double a, double b), (a, b))
KGEN_OVERLOAD_2(fmin)
KGEN_EXACT(double, fmax, (double a, double b), (a, b))
KGEN_OVERLOAD_2(fmax)
KGEN_EXACT(double, fma, (double a, double b, double c), (a, b, c))
KGEN_DOUBLE_1(exp)
KGEN_DOUBLE_1(exp2)
KGEN_DOUBLE_1(log)
KGEN_DOUBLE_1(log2)

KGEN_EXACT_1(trunc)
KGEN_EXACT_1(round)
KGEN_EXACT_1(nearbyint)
KGEN_EXACT(float, copysignf, (float a, float b), (a, b))
KGEN_EXACT(double, copysign, (double a, double b), (a, b))
KGEN_OVERLOAD_2(copysign)
KGEN_EXACT(float, ldexpf, (float x, int power), (x, power))
KGEN_EXACT(double, ldexp, (double x, int power), (x, power))
KGEN_EXACT(float, frexpf, (float x, int *power), (x, power))
KGEN_EXACT(double, frexp, (double x, int *power), (x, power))

KGEN_LIBRARY_1(expm1)
KGEN_LIBRARY_1(exp10)
KGEN_LIBRARY_1(log1p)
KGEN_LIBRARY_1(log10)
KGEN_LIBRARY_1(cbrt)
KGEN_LIBRARY_1(sin)
KGEN_LIBRARY_1(cos)
KGEN_LIBRARY_1(tan)
KGEN_LIBRARY_1(asin)
KGEN_LIBRARY_1(acos)
KGEN_LIBRARY_1(atan)
KGEN_LIBRARY_1(sinh)
KGEN_LIBRARY_1(cosh)
KGEN_LIBRARY_1(tanh)
KGEN_LIBRARY_1(erf)
KGEN_LIBRARY_1(erfc)
KGEN_LIBRARY_2(pow)
KGEN_LIBRARY_2(fmod)
KGEN_LIBRARY_2(atan2)
KGEN_LIBRARY_2(hypot)

// NOLINTBEGIN(bugprone-macro-parentheses): it takes a type or an operator
#define KGEN_DERIVED(T, f)                                                                         \
    __device__ inline bool isnan(T x) {                                                            \
        return x != x;                                                                             \
    }                                                                                              \
    __device__ inline bool isinf(T x) {                                                            \
        return fabs(x) == INFINITY;                                                                \
    }                                                                                              \
    __device__ inline bool isfinite(T x) {                                                         \
        return fabs(x) < INFINITY;                                                                 \
    }                                                                                              \
    __device__ inline bool signbit(T x) {                                                          \
        return copysign(T(1), x) < 0;                                                              \
    }                                                                                              \
    __device__ inline T abs(T x) {                                                                 \
        return fabs(x);                                                                            \
    }                                                                                              \
    __device__ inline T rsqrt(T x) {                                                               \
        return 1 / sqrt(x);                                                                        \
    }                                                                                              \
    __device__ inline T normcdf##f(T x) {                                                          \
        return T(erfc(-M_SQRT1_2 * x) / 2);                                                        \
    }                                                                                              \
    __device__ inline long lrint##f(T x) {                                                         \
        return long(rint(x));                                                                      \
    }                                                                                              \
    __device__ inline long lround##f(T x) {                                                        \
        return long(round(x));                                                                     \
    }                                                                                              \
    __device__ inline void sincos##f(T x, T *sine, T *cosine) {                                    \
        *sine = sin(x);                                                                            \
        *cosine = cos(x);                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)
KGEN_DERIVED(float, f)
KGEN_DERIVED(double, )

__device__ inline float fma(float a, float b, float c) {
    return fmaf(a, b, c);
}

template <typename Integer, typename = decltype(Integer() % 2)>
__device__ constexpr auto abs(Integer x) {
    return x < 0 ? -x : +x;
}

__device__ inline long long llabs(long long x) {
    return abs(x);
}

// One instruction, where the general ones take three.
__device__ inline float min(float a, float b) {
    return fminf(a, b);
}

__device__ inline float max(float a, float b) {
    return fmaxf(a, b);
}

#endif

// ---- As in C++, integers and mixed types are taken as doubles ----

#define KGEN_PROMOTE_1(name)                                                                       \
    template <typename Integer, typename = decltype(Integer() % 2)>                                \
    __device__ double name(Integer x) {                                                            \
        return name(double(x));                                                                    \
    }
#define KGEN_PROMOTE_2(name)                                                                       \
    template <typename A, typename B, typename = decltype(true ? A() : 0.0),                       \
              typename = decltype(true ? B() : 0.0)>                                               \
    __device__ double name(A a, B b) {                                                             \
        return name(double(a), double(b));                                                         \
    }
KGEN_PROMOTE_1(sqrt)
KGEN_PROMOTE_1(rsqrt)
KGEN_PROMOTE_1(cbrt)
KGEN_PROMOTE_1(fabs)
KGEN_PROMOTE_1(floor)
KGEN_PROMOTE_1(ceil)
KGEN_PROMOTE_1(round)
KGEN_PROMOTE_1(exp)
KGEN_PROMOTE_1(exp2)
KGEN_PROMOTE_1(log)
KGEN_PROMOTE_1(log2)
KGEN_PROMOTE_1(log10)
KGEN_PROMOTE_1(sin)
KGEN_PROMOTE_1(cos)
KGEN_PROMOTE_1(atan)
KGEN_PROMOTE_1(acos)
KGEN_PROMOTE_1(tanh)
KGEN_PROMOTE_2(fmin)
KGEN_PROMOTE_2(fmax)
KGEN_PROMOTE_2(copysign)
KGEN_PROMOTE_2(pow)
KGEN_PROMOTE_2(fmod)
KGEN_PROMOTE_2(atan2)
KGEN_PROMOTE_2(hypot)

#ifndef __CUDACC_RTC__
__device__ inline float pow(float x, int power) {
    return powf(x, float(power));
}
#endif
