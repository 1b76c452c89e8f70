// One element of y. The check uses it too, since it asks for equal bits.
#pragma once

using namespace kgen;

constexpr bool is_layer = KIND == KIND_LAYER;

struct Statistics {
    float mean, rstd;
};

// Opaque, so that no compiler merges the last operation with the rounding that follows.
__device__ inline float normalized(float x, Statistics row, float gamma, float beta) {
    float gain = ZERO_CENTERED ? gamma + 1.0f : gamma;
    float y = is_layer ? fmaf((x - row.mean) * row.rstd, gain, beta) : x * row.rstd * gain;
    return bit_cast<float>(opaque(bit_cast<u32>(y)));
}
