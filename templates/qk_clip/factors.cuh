// What a group's rows are multiplied by.
#pragma once

using namespace kgen;

struct Factors {
    float query, key, rope; // eta^alpha, eta^(1 - alpha) and eta
};

__device__ inline bool is_over(float logit, float threshold) {
    return logit > threshold && logit < infinity();
}

// A positive number as mantissa * 2^exponent, with the mantissa in [1, 2).
struct Split {
    float mantissa;
    int exponent;

    __device__ explicit Split(float x) {
        bool is_subnormal = x < 0x1p-126f;
        u32 bits = bit_cast<u32>(is_subnormal ? x * 0x1p24f : x);
        mantissa = bit_cast<float>((bits & 0x7fffff) | 0x3f800000);
        exponent = int(bits >> 23) - 127 - (is_subnormal ? 24 : 0);
    }
};

// 2^(whole + rest), for a small rest. It is scaled in two steps, so that it can be subnormal.
__device__ inline float power_of_two(int whole, float rest) {
    whole = max(whole, -200);
    float first = bit_cast<float>((127 + whole / 2) << 23);
    float second = bit_cast<float>((127 + whole - whole / 2) << 23);
    return fminf(exp2f(rest) * first * second, 1.0f);
}

// Not every target has powf, and exp2f(alpha * log2f(eta)) loses a digit once eta is small. So the
// whole part of each logarithm is kept apart, where it is exact.
__device__ inline Factors factors_for(float largest, float threshold, float alpha) {
    Split above(threshold), below(largest);
    int whole = above.exponent - below.exponent;
    float rest = log2f(above.mantissa / below.mantissa);
    float query_whole = rintf(alpha * float(whole));
    float carried = fmaf(alpha, float(whole), -query_whole);
    return {power_of_two(int(query_whole), fmaf(alpha, rest, carried)),
            power_of_two(whole - int(query_whole), fmaf(1.0f - alpha, rest, -carried)),
            threshold / largest};
}
