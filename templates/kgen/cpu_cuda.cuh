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

using size_t = decltype(sizeof 0);

namespace kgen::cpu {

static thread_local kgen_cpu_block *running;

struct Place {
    const char *file;
    int line;
};

inline const kgen_cpu_wave &meet(kgen_cpu_scope scope, u64 value, Place place) {
    return *running->meet(running, scope, value, place.file, place.line);
}

template <typename T>
struct Exactly {
    using Type = T;
};

} // namespace kgen::cpu

#define KGEN_CALLER                                                                                \
    kgen::cpu::Place {                                                                             \
        __builtin_FILE(), __builtin_LINE()                                                         \
    }

#define threadIdx (kgen::cpu::running->thread)
#define blockIdx (kgen::cpu::running->block)
#define blockDim (kgen::cpu::running->block_size)
#define gridDim (kgen::cpu::running->grid_size)
constexpr int warpSize = KGEN_WAVE;

inline void __syncthreads(kgen::cpu::Place place = KGEN_CALLER) {
    kgen::cpu::meet(KGEN_CPU_BLOCK, 0, place);
}

inline void __trap(kgen::cpu::Place place = KGEN_CALLER) {
    kgen::cpu::meet(KGEN_CPU_TRAP, 0, place);
}

inline void __threadfence() {}
inline void __threadfence_block() {}

// As with fminf and fmaxf, a number beats a NaN.
template <typename A, typename B>
auto min(A a, B b) -> decltype(a + b) {
    return b < a || a != a ? b : a;
}

template <typename A, typename B>
auto max(A a, B b) -> decltype(a + b) {
    return b > a || a != a ? b : a;
}

#define KGEN_ATOMIC(name, result)                                                                  \
    template <typename T>                                                                          \
    T name(T *address, typename kgen::cpu::Exactly<T>::Type value) {                               \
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
T atomicCAS(T *address, typename kgen::cpu::Exactly<T>::Type expected,
            typename kgen::cpu::Exactly<T>::Type value) {
    return atomicExch(address, *address == expected ? value : *address);
}

inline int __popc(unsigned x) {
    return __builtin_popcount(x);
}

inline int __popcll(unsigned long long x) {
    return __builtin_popcountll(x);
}

inline int __clz(int x) {
    return x ? __builtin_clz(unsigned(x)) : 32;
}

inline int __ffs(int x) {
    return __builtin_ffs(x);
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return unsigned(kgen::u64(a) * b >> 32);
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
