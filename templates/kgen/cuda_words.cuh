// CUDA's integer functions, wherever Clang compiles.
#pragma once

#include "kgen/types.cuh"

using size_t = decltype(sizeof 0);

// On a wave of 64 lanes too: see cuda/warp.cuh.
constexpr int warpSize = 32;

// As with fminf and fmaxf, a number beats a NaN.
template <typename A, typename B>
__device__ constexpr auto min(A a, B b) -> decltype(a + b) {
    return b < a || a != a ? b : a;
}

template <typename A, typename B>
__device__ constexpr auto max(A a, B b) -> decltype(a + b) {
    return b > a || a != a ? b : a;
}

__device__ inline int __popc(unsigned x) {
    return __builtin_popcount(x);
}

__device__ inline int __popcll(unsigned long long x) {
    return __builtin_popcountll(x);
}

__device__ inline int __clz(int x) {
    return x ? __builtin_clz(unsigned(x)) : 32;
}

__device__ inline int __ffs(int x) {
    return __builtin_ffs(x);
}

__device__ inline unsigned __umulhi(unsigned a, unsigned b) {
    return unsigned(kgen::u64(a) * b >> 32);
}
