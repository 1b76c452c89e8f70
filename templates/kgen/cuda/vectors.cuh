// float4 and its kin, with CUDA's alignments. NVRTC has its own.
#pragma once

#ifndef __CUDACC_RTC__

#define KGEN_VECTORS(name, T)                                                                      \
    struct name##1 {                                                                               \
        T x;                                                                                       \
    };                                                                                             \
    struct alignas(2 * sizeof(T)) name##2 {                                                        \
        T x, y;                                                                                    \
    };                                                                                             \
    struct name##3 {                                                                               \
        T x, y, z;                                                                                 \
    };                                                                                             \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {                                   \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    __device__ constexpr name##1 make_##name##1(T x) {                                             \
        return {x};                                                                                \
    }                                                                                              \
    __device__ constexpr name##2 make_##name##2(T x, T y) {                                        \
        return {x, y};                                                                             \
    }                                                                                              \
    __device__ constexpr name##3 make_##name##3(T x, T y, T z) {                                   \
        return {x, y, z};                                                                          \
    }                                                                                              \
    __device__ constexpr name##4 make_##name##4(T x, T y, T z, T w) {                              \
        return {x, y, z, w};                                                                       \
    }
KGEN_VECTORS(char, signed char)
KGEN_VECTORS(uchar, unsigned char)
KGEN_VECTORS(short, short)
KGEN_VECTORS(ushort, unsigned short)
KGEN_VECTORS(int, int)
KGEN_VECTORS(uint, unsigned)
KGEN_VECTORS(long, long)
KGEN_VECTORS(ulong, unsigned long)
KGEN_VECTORS(longlong, long long)
KGEN_VECTORS(ulonglong, unsigned long long)
KGEN_VECTORS(float, float)
KGEN_VECTORS(double, double)
#undef KGEN_VECTORS

struct dim3 {
    unsigned x, y, z;

    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 axes) : x(axes.x), y(axes.y), z(axes.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

namespace kgen {

template <typename Axes>
__device__ uint3 as_uint3(Axes axes) {
    return {axes.x, axes.y, axes.z};
}

__device__ inline uint3 thread_index() {
    return as_uint3(threadIdx);
}
__device__ inline uint3 block_index() {
    return as_uint3(blockIdx);
}
__device__ inline dim3 block_size() {
    return as_uint3(blockDim);
}
__device__ inline dim3 grid_size() {
    return as_uint3(gridDim);
}

} // namespace kgen

#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim
#define threadIdx (kgen::thread_index())
#define blockIdx (kgen::block_index())
#define blockDim (kgen::block_size())
#define gridDim (kgen::grid_size())

#endif
