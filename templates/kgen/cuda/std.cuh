// The few things of namespace std that kernels use: numbers, their limits and simple type traits.
#pragma once

#include "kgen/cuda/runtime.cuh"

namespace std {

using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::intptr_t, ::ptrdiff_t, ::size_t, ::uint16_t,
    ::uint32_t, ::uint64_t, ::uint8_t, ::uintptr_t;

using ::abs, ::acos, ::asin, ::atan, ::atan2, ::cbrt, ::ceil, ::copysign, ::cos, ::cosh, ::erf,
    ::erfc, ::exp, ::exp2, ::expm1, ::fabs, ::floor, ::fma, ::fmax, ::fmin, ::fmod, ::frexp,
    ::hypot, ::isfinite, ::isinf, ::isnan, ::ldexp, ::log, ::log10, ::log1p, ::log2, ::lrint,
    ::lround, ::nearbyint, ::pow, ::rint, ::round, ::signbit, ::sin, ::sinh, ::sqrt, ::tan, ::tanh,
    ::trunc;

using ::expf, ::fabsf, ::fmaxf, ::fminf, ::logf, ::memcpy, ::memset, ::powf, ::sqrtf, ::tanhf;

// More specialised than the global ones, so `using namespace std` makes no call ambiguous.
template <typename T>
__device__ constexpr T min(T a, T b) {
    return b < a ? b : a;
}

template <typename T>
__device__ constexpr T max(T a, T b) {
    return a < b ? b : a;
}

template <typename T>
__device__ constexpr T clamp(T x, T low, T high) {
    return x < low ? low : high < x ? high : x;
}

// ---- <type_traits> ----

template <typename T, T constant>
struct integral_constant {
    static constexpr T value = constant;

    __device__ constexpr operator T() const { return constant; }
};
template <bool holds>
using bool_constant = integral_constant<bool, holds>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <typename A, typename B>
constexpr bool is_same_v = kgen::is_same<A, B>;
template <typename A, typename B>
struct is_same : bool_constant<is_same_v<A, B>> {};

template <typename T, typename... Choices>
constexpr bool kgen_is_one_of = (is_same_v<const volatile T, const volatile Choices> || ...);

template <typename T>
constexpr bool is_floating_point_v = kgen_is_one_of<T, float, double>;
template <typename T>
struct is_floating_point : bool_constant<is_floating_point_v<T>> {};

template <typename T>
constexpr bool is_integral_v = kgen_is_one_of<T, bool, char, int8_t, uint8_t, short, ushort, int,
                                              uint, long, ulong, kgen::i64, kgen::u64>;
template <typename T>
struct is_integral : bool_constant<is_integral_v<T>> {};

template <bool holds, typename T = void>
struct enable_if {};
template <typename T>
struct enable_if<true, T> {
    using type = T;
};
template <bool holds, typename T = void>
using enable_if_t = typename enable_if<holds, T>::type;

template <bool holds, typename Then, typename Else>
struct conditional {
    using type = Else;
};
template <typename Then, typename Else>
struct conditional<true, Then, Else> {
    using type = Then;
};
template <bool holds, typename Then, typename Else>
using conditional_t = typename conditional<holds, Then, Else>::type;

// ---- <limits> ----

#define KGEN_LIMIT(T, name, value)                                                                 \
    __device__ static constexpr T name() {                                                         \
        return value;                                                                              \
    }

template <typename T>
struct numeric_limits {
    static_assert(is_integral_v<T>, "numeric_limits is for integers, float and double");
    static constexpr bool is_signed = T(-1) < T(1), is_integer = true, has_infinity = false;
    KGEN_LIMIT(T, max, T(~0ull >> (64 - 8 * sizeof(T) + is_signed)))
    KGEN_LIMIT(T, min, is_signed ? T(-max() - 1) : 0)
    KGEN_LIMIT(T, lowest, min())
};

#define KGEN_LIMITS(T, PREFIX)                                                                     \
    template <>                                                                                    \
    struct numeric_limits<T> {                                                                     \
        static constexpr bool is_signed = true, is_integer = false, has_infinity = true;           \
        KGEN_LIMIT(T, max, PREFIX##_MAX)                                                           \
        KGEN_LIMIT(T, min, PREFIX##_MIN)                                                           \
        KGEN_LIMIT(T, lowest, -PREFIX##_MAX)                                                       \
        KGEN_LIMIT(T, epsilon, PREFIX##_EPSILON)                                                   \
        KGEN_LIMIT(T, infinity, INFINITY)                                                          \
        KGEN_LIMIT(T, quiet_NaN, NAN)                                                              \
    };
KGEN_LIMITS(float, FLT)
KGEN_LIMITS(double, DBL)
#undef KGEN_LIMITS
#undef KGEN_LIMIT

} // namespace std

namespace cuda {
namespace std = ::std;
}
