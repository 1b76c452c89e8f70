#pragma once

namespace kgen {

template <typename T>
constexpr bool is_float =
    is_same<T, float> || is_same<T, double> || is_same<T, f16> || is_same<T, bf16>;

} // namespace kgen
