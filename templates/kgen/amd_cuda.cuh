// The CUDA language's own words, on AMD. Neither Clang nor hipRTC is given ROCm's headers.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define KGEN_SECOND(first, second, ...) second
#define KGEN_FIRST(first, ...) first
#define __launch_bounds__(...)                                                                     \
    __attribute__((amdgpu_flat_work_group_size(1, KGEN_FIRST(__VA_ARGS__, )),                      \
                   amdgpu_waves_per_eu(KGEN_SECOND(__VA_ARGS__, 1, ))))

#include "kgen/cuda_words.cuh"

namespace kgen::amd {

struct Axes {
    u32 x, y, z;
};

// The grid's size in blocks is the first of the arguments that the runtime adds.
__device__ inline Axes grid_size() {
    auto counts = (const __attribute__((address_space(4))) u32 *)__builtin_amdgcn_implicitarg_ptr();
    return {counts[0], counts[1], counts[2]};
}

} // namespace kgen::amd

#define KGEN_AXES(name)                                                                            \
    (kgen::amd::Axes{__builtin_amdgcn_##name##_x(), __builtin_amdgcn_##name##_y(),                 \
                     __builtin_amdgcn_##name##_z()})
#define threadIdx KGEN_AXES(workitem_id)
#define blockIdx KGEN_AXES(workgroup_id)
#define blockDim KGEN_AXES(workgroup_size)
#define gridDim (kgen::amd::grid_size())

__device__ inline void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__device__ inline void __threadfence() {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
}

__device__ inline void __threadfence_block() {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
}

#define KGEN_ATOMIC(name, operation)                                                               \
    template <typename T>                                                                          \
    __device__ T name(T *address, kgen::Exactly<T> value) {                                        \
        return __hip_atomic_##operation(address, value, __ATOMIC_RELAXED,                          \
                                        __HIP_MEMORY_SCOPE_AGENT);                                 \
    }
KGEN_ATOMIC(atomicAdd, fetch_add)
KGEN_ATOMIC(atomicSub, fetch_sub)
KGEN_ATOMIC(atomicMin, fetch_min)
KGEN_ATOMIC(atomicMax, fetch_max)
KGEN_ATOMIC(atomicAnd, fetch_and)
KGEN_ATOMIC(atomicOr, fetch_or)
KGEN_ATOMIC(atomicXor, fetch_xor)
KGEN_ATOMIC(atomicExch, exchange)
#undef KGEN_ATOMIC

template <typename T>
__device__ T atomicCAS(T *address, kgen::Exactly<T> expected, kgen::Exactly<T> value) {
    __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED,
                                         __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    return expected;
}

// Only what LLVM can make without ROCm's maths library. cuda/math.cuh has the rest.
#define KGEN_MATH(type, name)                                                                      \
    __device__ inline type name(type x) {                                                          \
        return __builtin_##name(x);                                                                \
    }
KGEN_MATH(float, sqrtf)
KGEN_MATH(float, expf)
KGEN_MATH(float, exp2f)
KGEN_MATH(float, logf)
KGEN_MATH(float, log2f)
KGEN_MATH(float, fabsf)
KGEN_MATH(float, floorf)
KGEN_MATH(float, ceilf)
KGEN_MATH(float, rintf)
KGEN_MATH(double, sqrt)
KGEN_MATH(double, fabs)
KGEN_MATH(double, floor)
#undef KGEN_MATH

__device__ inline float fminf(float a, float b) {
    return __builtin_fminf(a, b);
}

__device__ inline float fmaxf(float a, float b) {
    return __builtin_fmaxf(a, b);
}

__device__ inline float fmaf(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}

__device__ inline float rsqrtf(float x) {
    return 1.0f / sqrtf(x);
}

// The hardware's approximations, as in CUDA.
__device__ inline float __sinf(float x) {
    return __builtin_sinf(x);
}

__device__ inline float __cosf(float x) {
    return __builtin_cosf(x);
}
