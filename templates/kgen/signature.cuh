// Lets the generated stub compare a kernel's parameters with the manifest's arguments.
#pragma once

namespace kgen::signature {

enum class Kind { pointer, float32, int32, int64, other };

template <typename T>
constexpr Kind kind =
    is_same<T, float>                    ? Kind::float32
    : is_same<T, i32> || is_same<T, u32> ? Kind::int32
    : is_same<T, i64> || is_same<T, u64> || is_same<T, long> || is_same<T, unsigned long>
        ? Kind::int64
        : Kind::other;
template <typename T>
constexpr Kind kind<T *> = Kind::pointer;

template <typename Function>
struct Of;

template <typename... Parameters>
struct Of<void(Parameters...)> {
    static constexpr int count = sizeof...(Parameters);

    // Positions count from 1. One past the end passes, since the count has its own message.
    static constexpr bool has(int position, Kind expected) {
        Kind kinds[] = {Kind::other, kind<Parameters>...};
        return position > count || kinds[position] == expected;
    }
};

} // namespace kgen::signature

#define KGEN_EXPECT_PARAMETERS(entry, expected)                                                    \
    static_assert(kgen::signature::Of<decltype(entry)>::count == (expected),                       \
                  "the manifest passes " #expected " arguments to " #entry)

#define KGEN_EXPECT_PARAMETER(entry, position, expected, argument)                                 \
    static_assert(                                                                                 \
        kgen::signature::Of<decltype(entry)>::has(position, kgen::signature::Kind::expected),      \
        "the manifest passes '" argument "' as " #expected " to parameter " #position              \
        " of " #entry)
