// What the options of part.yaml mean.
#pragma once

#include "kgen/narrow.cuh"

namespace kgen::quantize {

constexpr bool is_fp8 = FORMAT == FORMAT_FP8, is_nvfp4 = FORMAT == FORMAT_NVFP4;
constexpr bool is_mx = FORMAT == FORMAT_MXFP8 || FORMAT == FORMAT_MXFP4;
constexpr bool is_delayed = is_fp8 && SCALING == SCALING_DELAYED;

#if FORMAT == FORMAT_MXFP4 || FORMAT == FORMAT_NVFP4
using Element = E2M1;
#elif ELEM == ELEM_E4M3
using Element = E4M3;
#elif ELEM == ELEM_E5M2
using Element = E5M2;
#elif ELEM == ELEM_E4M3FNUZ
using Element = E4M3Fnuz;
#else
using Element = E5M2Fnuz;
#endif

constexpr int codes_in_byte = 8 / Element::bits;

// Elements that share a scale. FP8 has no blocks, so any size does.
constexpr int block_size = is_mx ? 32 : is_nvfp4 ? 16 : 8;

constexpr float largest_float = 0x1.fffffep127f;

// The S of fp8 with current scaling, and of nvfp4.
__device__ inline float tensor_scale(float amax) {
    constexpr float target = is_nvfp4 ? E2M1::largest * E4M3::largest : Element::largest;
    return amax == 0 || amax == infinity() ? 1 : fminf(target / amax, largest_float);
}

// The E8M0 byte of a block whose largest magnitude is finite and has these bits.
__device__ inline u32 mx_exponent(u32 peak) {
    constexpr int top_power = is_same<Element, E2M1> ? 2 : is_same<Element, E4M3> ? 8 : 15;
    auto field_less_top = [](u32 bits) { return max(int(bits - (top_power << 23)) >> 23, 0); };
    if constexpr (SCALE_ROUND == SCALE_ROUND_UP) {
        u32 least = bit_cast<u32>(bit_cast<float>(peak) * (1 / Element::largest));
        return least <= 1 << 22 ? 0 : (least + (1 << 23) - 1) >> 23;
    } else if constexpr (SCALE_ROUND == SCALE_ROUND_EVEN) {
        return peak ? field_less_top(peak + (1 << (22 - Element::mantissa_bits))) : 127;
    } else {
        return field_less_top(peak);
    }
}

} // namespace kgen::quantize
