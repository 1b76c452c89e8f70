// What NVRTC knows with no header, declared so that Clang can analyse the code for NVIDIA.
#pragma once

#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __grid_constant__ __attribute__((grid_constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

#include <__clang_cuda_builtin_vars.h>

using size_t = decltype(sizeof 0);

#pragma clang force_cuda_host_device begin

template <typename A, typename B>
decltype(A() + B()) min(A a, B b);
template <typename A, typename B>
decltype(A() + B()) max(A a, B b);
template <typename T>
T __shfl_sync(unsigned lanes, T value, int from_lane);
template <typename T>
T __shfl_xor_sync(unsigned lanes, T value, int distance);
template <typename T, typename Amount>
T atomicAdd(T *address, Amount amount);
template <typename T, typename Value>
T atomicMax(T *address, Value value);
template <typename T, typename Value>
T atomicMin(T *address, Value value);
template <typename T, typename Value>
T atomicOr(T *address, Value value);

int __popc(unsigned bits);
int __popcll(unsigned long long bits);
int __ffs(int bits);
int __clz(int bits);
unsigned __ballot_sync(unsigned lanes, int vote);
unsigned __reduce_add_sync(unsigned lanes, unsigned value);
unsigned __reduce_min_sync(unsigned lanes, unsigned value);
unsigned __reduce_max_sync(unsigned lanes, unsigned value);
unsigned long __cvta_generic_to_shared(const void *address);
void *__cvta_shared_to_generic(unsigned long address);
void __syncwarp();
void __threadfence();

float __fadd_rn(float a, float b);
float __fdividef(float a, float b);
float expf(float x);
float exp2f(float x);
float fabsf(float x);
float fmaf(float a, float b, float c);
float fminf(float a, float b);
float fmaxf(float a, float b);

#pragma clang force_cuda_host_device end
