// What the stages that write results have in common.
#pragma once

#include "kgen/quantize/result.cuh"

namespace kgen::quantize {

// Gives a result its S and its seed, and writes its factor.
template <Direction direction, bool fits>
__device__ inline void start(Result<direction, fits> &result, const float *scale, const float *amax,
                             const u64 *rng, float *factor) {
    if constexpr (!is_mx) {
        result.scale = is_delayed ? *scale : tensor_scale(*amax);
        if (blockIdx.x == 0 && threadIdx.x == 0)
            *factor = 1 / result.scale;
    }
    if constexpr (STOCHASTIC)
        result.seed = random_bits(random_bits(rng[0], rng[1]), direction);
    result.clear_padding();
}

// After a launch that read x from its start, the end is what the cache still holds.
__device__ inline u32 block_in_order() {
    return is_mx || is_delayed ? blockIdx.x : gridDim.x - 1 - blockIdx.x;
}

} // namespace kgen::quantize
