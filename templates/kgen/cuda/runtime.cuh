// What nvcc gives a kernel unasked. A stage gets it if it names __global__ or includes a header of
// the toolkit or the system.
#pragma once

#include "kgen/cuda/atomics.cuh"
#include "kgen/cuda/intrinsics.cuh"
#include "kgen/cuda/math.cuh"
#include "kgen/cuda/system.cuh"
#include "kgen/cuda/vectors.cuh"
#include "kgen/cuda/warp.cuh"

// ---- Launching ----

// The user's kernel is inlined into a generated one, which has a plain name and the stage's launch
// bounds. So it may be static, a template or in a namespace, and its neighbours are not compiled.
#if defined(__HIP__)
#if KGEN_OCCUPANCY
#define KGEN_OUTER_BOUNDS amdgpu_waves_per_eu(KGEN_WAVES_PER_SIMD)
#else
#define KGEN_OUTER_BOUNDS amdgpu_waves_per_eu(1)
#endif
#define KGEN_OUTER_KERNEL                                                                          \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, KGEN_THREADS),                \
                              KGEN_OUTER_BOUNDS)) void
#elif !defined(__CUDACC_RTC__)
#define KGEN_OUTER_KERNEL static void
#elif KGEN_OCCUPANCY
#define KGEN_OUTER_KERNEL                                                                          \
    extern "C" __attribute__((global, launch_bounds(KGEN_THREADS, KGEN_OCCUPANCY))) void
#else
#define KGEN_OUTER_KERNEL extern "C" __attribute__((global, launch_bounds(KGEN_THREADS))) void
#endif

#undef __global__
#define __global__ __device__ __attribute__((always_inline))
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __grid_constant__
#define __grid_constant__
#ifdef __CUDACC_RTC__
#define KGEN_GRID_CONSTANT __attribute__((grid_constant))
#else
#define KGEN_GRID_CONSTANT
#endif

using CUtensorMap = kgen::TensorMap;

namespace kgen {

// Becomes whatever pointer, integer or enum the kernel takes, once the stub has checked its kind.
template <typename Value>
struct Argument {
    Value value;

    template <typename T>
    __device__ operator T() const {
        return static_cast<T>(value);
    }
};

template <typename Value>
__device__ Argument<Value> pass(Value value) {
    return {value};
}

} // namespace kgen

// ---- Host code ----

// The generator puts this for a host function's body. Device code that calls one must not go on.
#if defined(__HIP__)
#define KGEN_HOST_BODY __builtin_trap();
#elif defined(__CUDACC_RTC__)
#define KGEN_HOST_BODY __trap();
#else
#define KGEN_HOST_BODY __trap(), __builtin_trap();
#endif

// What the declarations of launchers name.
#ifndef __CUDACC_RTC__
using cudaStream_t = struct CUstream_st *;
using cudaEvent_t = struct CUevent_st *;
using cudaError_t = enum cudaError {};
#endif
using hipStream_t = struct ihipStream_t *;
using hipEvent_t = struct ihipEvent_t *;
enum hipError_t {};

// ---- Declarations ----

// The generator puts this after each `extern __shared__` array. The CPU has no linker for them, so
// there they are all given the name of one buffer.
#if defined(__HIP__) || defined(__CUDACC_RTC__)
#define KGEN_DYNAMIC_SHARED
#else
#define KGEN_DYNAMIC_SHARED                                                                        \
    __asm__("kgen_shared_bytes") __attribute__((require_constant_initialization))

alignas(1024) __attribute__((
    used)) thread_local char kgen_shared_bytes[KGEN_CPU_MAX_SHARED + KGEN_CPU_SHARED_GUARD];

extern "C" __attribute__((visibility("default"))) void *kgen_own_shared() {
    return kgen_shared_bytes;
}
#endif

// And this for an alignas that follows __shared__, where Clang takes only C's form.
#ifdef __CUDACC_RTC__
#define KGEN_ALIGNAS alignas
#else
#define KGEN_ALIGNAS _Alignas
#endif

#ifndef __CUDACC_RTC__
#define __CUDACC__ 1
#define __builtin_align__(bytes) __align__(bytes)
#ifdef __HIP__
#define __constant__ __attribute__((constant))
#else
#define __constant__
#endif
#endif

// ---- Conversions of the 16-bit floats ----

namespace kgen::floats {

// After this, a second rounding to fewer bits is as good as a single one.
__device__ inline float round_to_odd(double x) {
    float near = float(x);
    if (double(near) == x || x != x)
        return near;
    return bit_cast<float>((bit_cast<u32>(near) - (fabs(double(near)) > fabs(x))) | 1);
}

__device__ inline f16::f16(float x) : bits(from_float<f16>(x).bits) {}
__device__ inline f16::f16(double x) : f16(round_to_odd(x)) {}
__device__ inline f16::operator float() const {
    return to_float(*this);
}

#ifdef __CUDACC_RTC__
__device__ inline bf16::bf16(float x) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
}
#else
__device__ inline bf16::bf16(float x) : bits(from_float<bf16>(x).bits) {}
#endif
__device__ inline bf16::bf16(double x) : bf16(round_to_odd(x)) {}
__device__ inline bf16::operator float() const {
    return to_float(*this);
}

} // namespace kgen::floats
