#include "kgen/widen.cuh"

using namespace kgen;

#if ELEMENT == ELEMENT_E2M1
using Element = E2M1;
#elif ELEMENT == ELEMENT_E4M3
using Element = E4M3;
#elif ELEMENT == ELEMENT_E5M2
using Element = E5M2;
#elif ELEMENT == ELEMENT_E4M3FNUZ
using Element = E4M3Fnuz;
#else
using Element = E5M2Fnuz;
#endif

#if SCALE == SCALE_E8M0
using Scale = E8M0;
#elif SCALE == SCALE_SMALL
using Scale = SmallE8M0;
#elif SCALE == SCALE_E4M3
using Scale = E4M3;
#else
using Scale = Unscaled;
#endif

constexpr int codes_in_word = 32 / Element::bits;

// Over the threads, each byte takes every value. Its neighbours change with the block.
__device__ u32 own_word() {
    u32 word = 0;
    for (u32 i = 0; i < 4; i++)
        word |= (threadIdx.x * (2 * i + 1) + blockIdx.x * 37 * i) % 256 << 8 * i;
    return word;
}

__device__ u32 own_scale() {
    return SCALE == SCALE_SMALL ? blockIdx.x % (SmallE8M0::largest + 1) : blockIdx.x;
}

// Nothing is promised of a result that lies between two denormals of bf16.
__device__ void write(float *y, int place, float value) {
    bool may_be_rounded = Element::bits == 8 && fabsf(value) <= 0x1p-126f;
    y[(blockIdx.x * 256 + threadIdx.x) * 8 + place] = may_be_rounded ? 0 : value;
}

KGEN_KERNEL widen_words(float *y) {
#if SCALE == SCALE_AS_F16
    auto values = bit_cast<Packed<f16, 4>>(widen_to_f16<Element>(own_word()));
#else
    Widener<Element, Scale> widener(own_scale());
    auto values = bit_cast<Packed<bf16, codes_in_word>>(widener(own_word()));
#endif
#pragma unroll
    for (int i = 0; i < 8; i++) {
        int half = Element::bits == 4 ? i % 4 * 2 + i / 4 : i % 4;
        write(y, i, values[half] * Widener<Element, Scale>::gain);
    }
}

__device__ double two_to(int power) {
    return bit_cast<double>(u64(1023 + power) << 52);
}

template <typename Type>
__device__ double value_of(u32 code) {
    constexpr u32 steps = 1 << Type::mantissa_bits;
    u32 magnitude = code % Type::sign, exponent = magnitude / steps;
    double value = double(magnitude % steps + (exponent ? steps : 0)) *
                   two_to(int(exponent ? exponent : 1) - Type::bias - Type::mantissa_bits);
    if (is_same<Type, E5M2> && magnitude == 0x7c)
        value = infinity();
    else if (value > Type::largest || (Type::is_fnuz && code == 0x80))
        value = bit_cast<float>(0x7fffffff);
    return code & Type::sign ? -value : value;
}

KGEN_KERNEL by_definition(float *y) {
    double scale = 1;
    if (SCALE == SCALE_E4M3)
        scale = value_of<E4M3>(own_scale());
    else if (!is_same<Scale, Unscaled>)
        scale = own_scale() == 255 ? bit_cast<float>(0x7fffffff) : two_to(int(own_scale()) - 127);
    for (int i = 0; i < 8; i++) {
        u32 code = (own_word() >> i % codes_in_word * Element::bits) % (2 * Element::sign);
        write(y, i, float(value_of<Element>(code) * scale));
    }
}
