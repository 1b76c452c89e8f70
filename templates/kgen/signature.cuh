// Lets the generated stub compare a kernel's parameters with the manifest's arguments.
#pragma once

namespace kgen::signature {

enum class Kind { pointer, tensor_map, float32, float64, int32, int64, boolean, other };

template <typename T>
constexpr Kind
    kind = is_same<T, float>                                                        ? Kind::float32
           : is_same<T, double>                                                     ? Kind::float64
           : is_same<T, bool>                                                       ? Kind::boolean
           : is_same<T, i32> || is_same<T, u32> || (__is_enum(T) && sizeof(T) == 4) ? Kind::int32
           : is_same<T, i64> || is_same<T, u64> || is_same<T, long> || is_same<T, unsigned long>
               ? Kind::int64
               : Kind::other;
template <typename T>
constexpr Kind kind<T *> = Kind::pointer;
// The copy engine cannot read a copy, so the generator makes an ordinary kernel's map a reference.
#ifdef KGEN_ORDINARY_CUDA
template <>
constexpr Kind kind<const TensorMap &> = Kind::tensor_map;
#else
template <>
constexpr Kind kind<TensorMap> = Kind::tensor_map;
#endif

// An ordinary kernel is called from a generated one, which can convert an int.
constexpr bool accepts(Kind parameter, Kind argument) {
#ifdef KGEN_ORDINARY_CUDA
    if (argument == Kind::int32 && (parameter == Kind::int64 || parameter == Kind::boolean))
        return true;
#endif
    return parameter == argument;
}

template <typename Function>
struct Of;

template <typename... Parameters>
struct Of<void(Parameters...)> {
    static constexpr int count = sizeof...(Parameters);

    // Positions count from 1. One past the end passes, since the count has its own message.
    static constexpr bool has(int position, Kind expected) {
        Kind kinds[] = {Kind::other, kind<Parameters>...};
        return position > count || accepts(kinds[position], expected);
    }
};

template <typename... Parameters>
struct Of<void(Parameters...) noexcept> : Of<void(Parameters...)> {};

} // namespace kgen::signature

// The entry comes last, since that of a template may hold commas.
#define KGEN_EXPECT_PARAMETERS(expected, ...)                                                      \
    static_assert(kgen::signature::Of<decltype(__VA_ARGS__)>::count == (expected),                 \
                  "the manifest passes " #expected " arguments to " #__VA_ARGS__)

#define KGEN_EXPECT_PARAMETER(position, expected, argument, ...)                                   \
    static_assert(kgen::signature::Of<decltype(__VA_ARGS__)>::has(                                 \
                      position, kgen::signature::Kind::expected),                                  \
                  "the manifest passes '" argument "' as " #expected " to parameter " #position    \
                  " of " #__VA_ARGS__)
