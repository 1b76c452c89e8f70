// Random values are functions of a seed and an index, so the order of threads does not matter.
#pragma once

namespace kgen {

__device__ inline u64 random_bits(u64 seed, u64 index) {
    u64 bits = seed * 0xd1342543de82ef95 + (index + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// In [0, 1).
__device__ inline float random_uniform(u64 seed, u64 index) {
    return float(u32(random_bits(seed, index) >> 40)) * 0x1p-24f;
}

__device__ inline float random_normal(u64 seed, u64 index) {
    u64 bits = random_bits(seed, index);
    float radius = sqrtf(-2.0f * logf((float(u32(bits >> 40)) + 0.5f) * 0x1p-24f));
    return radius * __cosf(float(u32(bits) >> 8) * (6.2831853f * 0x1p-24f));
}

} // namespace kgen
