// Conversions between float and the storage types.
#pragma once

namespace kgen {

template <typename T>
__device__ inline float to_float(T x) {
    if constexpr (is_same<T, f16>)
        return f16_to_float(x);
    else if constexpr (is_same<T, bf16>)
        return bit_cast<float>(u32(x.bits) << 16);
    else
        return float(x);
}

// Rounds to nearest, ties to even.
template <typename T>
__device__ inline T from_float(float x) {
    if constexpr (is_same<T, f16>) {
        return float_to_f16(x);
    } else if constexpr (is_same<T, bf16>) {
        u32 bits = bit_cast<u32>(x);
        return bit_cast<bf16>(u16(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16));
    } else {
        return T(x);
    }
}

__device__ inline float infinity() {
    return bit_cast<float>(0x7f800000);
}

} // namespace kgen
