// The CUDA language's own words, on the CPU target. Only one thread of a launch runs at a time, so
// an atomic is a plain read and write.
#pragma once

#include "kgen/cpu_abi.h"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local
#define __grid_constant__ __attribute__((annotate("grid_constant"))) // for the signature check

#include "kgen/cuda_words.cuh"

namespace kgen::cpu {

static thread_local kgen_cpu_block *running;

struct Place {
    const char *file;
    int line;
};

inline const kgen_cpu_wave &meet(kgen_cpu_scope scope, u64 value, Place place) {
    return *running->meet(running, scope, value, place.file, place.line);
}

} // namespace kgen::cpu

#define KGEN_CALLER                                                                                \
    kgen::cpu::Place {                                                                             \
        __builtin_FILE(), __builtin_LINE()                                                         \
    }

#define threadIdx (kgen::cpu::running->thread)
#define blockIdx (kgen::cpu::running->block)
#define blockDim (kgen::cpu::running->block_size)
#define gridDim (kgen::cpu::running->grid_size)

inline void __syncthreads(kgen::cpu::Place place = KGEN_CALLER) {
#ifdef KGEN_ORDINARY_CUDA
    kgen::cpu::meet(KGEN_CPU_REST_OF_BLOCK, 0, place);
#else
    kgen::cpu::meet(KGEN_CPU_BLOCK, 0, place);
#endif
}

inline void __trap(kgen::cpu::Place place = KGEN_CALLER) {
    kgen::cpu::meet(KGEN_CPU_TRAP, 0, place);
}

inline void __threadfence() {}
inline void __threadfence_block() {}

#define KGEN_ATOMIC(name, result)                                                                  \
    template <typename T>                                                                          \
    T name(T *address, kgen::Exactly<T> value) {                                                   \
        T old = *address;                                                                          \
        *address = (result);                                                                       \
        return old;                                                                                \
    }
KGEN_ATOMIC(atomicAdd, old + value)
KGEN_ATOMIC(atomicSub, old - value)
KGEN_ATOMIC(atomicMin, min(old, value))
KGEN_ATOMIC(atomicMax, max(old, value))
KGEN_ATOMIC(atomicAnd, value &old)
KGEN_ATOMIC(atomicOr, old | value)
KGEN_ATOMIC(atomicXor, old ^ value)
KGEN_ATOMIC(atomicExch, value)
#undef KGEN_ATOMIC

template <typename T>
T atomicCAS(T *address, kgen::Exactly<T> expected, kgen::Exactly<T> value) {
    return atomicExch(address, *address == expected ? value : *address);
}

extern "C" {
float sqrtf(float), expf(float), exp2f(float), logf(float), log2f(float), sinf(float), cosf(float),
    tanhf(float), erff(float), fabsf(float), floorf(float), ceilf(float), rintf(float);
float fminf(float, float), fmaxf(float, float), powf(float, float), fmaf(float, float, float);
double sqrt(double), exp(double), log(double), fabs(double), floor(double);
}

inline float rsqrtf(float x) {
    return 1.0f / sqrtf(x);
}

inline float __sinf(float x) {
    return sinf(x);
}

inline float __cosf(float x) {
    return cosf(x);
}
