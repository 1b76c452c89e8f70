// Clipped SwiGLU, for any kernel that has a gate and an up value in registers. See docs/swiglu.md.
#pragma once

namespace kgen {

// v * sigmoid(alpha * v). An exponential that overflows gives 0. Alpha is not folded into the
// constant: that product could overflow, and make NaN of a v of 0.
__device__ inline float swish(float v, float alpha) {
    constexpr float log2_e = 1.44269504f;
    return quick_divide(v, 1.0f + exp2f(alpha * v * -log2_e));
}

template <bool limit_after_activation>
struct Swiglu {
    float alpha, beta, limit;

    __device__ float operator()(float gate, float up) const {
        float activated = limit_after_activation ? fminf(swish(gate, alpha), limit)
                                                 : swish(fminf(gate, limit), alpha);
        return activated * (fmaxf(fminf(up, limit), -limit) + beta);
    }
};

} // namespace kgen
