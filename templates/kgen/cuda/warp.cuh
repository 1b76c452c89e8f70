// CUDA's warp functions. A warp is 32 lanes everywhere: a wave of 64 is two warps, and each
// function works within the caller's half. So masks, widths and `threadIdx.x / 32` keep their
// sense.
#pragma once

#ifndef __CUDACC_RTC__

namespace kgen::warp {

__device__ inline int lane() {
    return kgen::lane() & 31;
}

// The place in the wave of this warp's lane 0.
__device__ inline int start() {
    return kgen::lane() & (wave_size - 32);
}

#ifdef __HIP__

// The hardware's own mask of running lanes takes the place of the caller's.
struct Place {};
#define KGEN_CALLER                                                                                \
    kgen::warp::Place {}

template <typename T>
__device__ __forceinline__ T read(u32 /*mask*/, T value, int from_lane, Place) {
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof value);
    for (int &word : words)
        word = __builtin_amdgcn_ds_bpermute((start() + from_lane) * 4, word);
    __builtin_memcpy(&value, words, sizeof value);
    return value;
}

__device__ __forceinline__ u32 ballot(u32 mask, bool vote, Place) {
    return u32(wave_ballot(vote) >> start()) & mask;
}

__device__ __forceinline__ u32 active(Place place) {
    return ballot(~0u, true, place);
}

__device__ __forceinline__ void sync(u32 /*mask*/, Place) {
    wave_sync();
}

__device__ inline void sync_block(Place) {
    __syncthreads();
}

#else

using cpu::Place;

inline const kgen_cpu_wave &meet(kgen_cpu_scope scope, u32 mask, u64 value, Place place) {
    cpu::running->lanes = u64(mask) << start();
    return cpu::meet(scope, value, place);
}

// What an absent lane gives is undefined. All ones, which is a NaN, shows if it is used.
template <typename T>
T read(u32 mask, T value, int from_lane, Place place) {
    static_assert(sizeof value <= 8, "a shuffle moves at most 8 bytes");
    u64 bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    const kgen_cpu_wave &wave = meet(KGEN_CPU_LANES, mask, bits, place);
    bool is_there = wave.present >> (start() + from_lane) & 1;
    bits = is_there ? wave.values[start() + from_lane] : ~0ull;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

inline u32 ballot(u32 mask, bool vote, Place place) {
    const kgen_cpu_wave &wave = meet(KGEN_CPU_LANES, mask, vote, place);
    u32 votes = 0;
    for (int i = 0; i < 32; i++)
        votes |= u32(wave.values[start() + i] & 1) << i;
    return votes & u32(wave.present >> start());
}

inline u32 active(Place place) {
    return u32(meet(KGEN_CPU_ACTIVE, ~0u, 0, place).present >> start());
}

inline void sync(u32 mask, Place place) {
    meet(KGEN_CPU_LANES, mask, 0, place);
}

inline void sync_block(Place place) {
    __syncthreads(place);
}

#endif

// Visits each lane of the mask that has not returned, with its value.
template <typename T, typename Visit>
__device__ __forceinline__ void for_each(u32 mask, T value, Place place, Visit visit) {
    for (u32 rest = ballot(mask, true, place); rest; rest &= rest - 1)
        visit(__builtin_ctz(rest), read(mask, value, __builtin_ctz(rest), place));
}

// Six steps for a whole warp, and one for each lane of a part.
template <typename T, typename Combine>
__device__ __forceinline__ T reduce(u32 mask, T value, Place place, Combine combine) {
    T result = value;
    if (ballot(mask, true, place) == ~0u) {
        for (int distance = 16; distance > 0; distance /= 2)
            result = combine(result, read(mask, result, lane() ^ distance, place));
    } else {
        for_each(mask, value, place, [&](int from, T other) {
            result = from == lane() ? result : combine(result, other);
        });
    }
    return result;
}

} // namespace kgen::warp

#define KGEN_HERE kgen::warp::Place place = KGEN_CALLER

// A lane whose source is past the end of its group of `width` keeps its own value.
#define KGEN_SHUFFLE(name, source, is_inside)                                                      \
    template <typename T>                                                                          \
    __device__ __forceinline__ T name(unsigned mask, T value, int step, int width = 32,            \
                                      KGEN_HERE) {                                                 \
        int own = kgen::warp::lane(), first = own & -width;                                        \
        step &= 31;                                                                                \
        int from = (source);                                                                       \
        return kgen::warp::read(mask, value, (is_inside) ? from : own, place);                     \
    }
KGEN_SHUFFLE(__shfl_sync, first + (step & (width - 1)), true)
KGEN_SHUFFLE(__shfl_up_sync, own - step, from >= first)
KGEN_SHUFFLE(__shfl_down_sync, own + step, from < first + width)
KGEN_SHUFFLE(__shfl_xor_sync, own ^ step, from < first + width)
#undef KGEN_SHUFFLE

__device__ __forceinline__ unsigned __ballot_sync(unsigned mask, int vote, KGEN_HERE) {
    return kgen::warp::ballot(mask, vote, place);
}

__device__ __forceinline__ int __any_sync(unsigned mask, int vote, KGEN_HERE) {
    return kgen::warp::ballot(mask, vote, place) != 0;
}

__device__ __forceinline__ int __all_sync(unsigned mask, int vote, KGEN_HERE) {
    return kgen::warp::ballot(mask, !vote, place) == 0;
}

__device__ __forceinline__ unsigned __activemask(KGEN_HERE) {
    return kgen::warp::active(place);
}

__device__ __forceinline__ void __syncwarp(unsigned mask = ~0u, KGEN_HERE) {
    kgen::warp::sync(mask, place);
}

template <typename T>
__device__ __forceinline__ unsigned __match_any_sync(unsigned mask, T value, KGEN_HERE) {
    kgen::u64 bits = 0;
    unsigned same = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    kgen::warp::for_each(mask, bits, place, [&](int from, kgen::u64 other) {
        same |= unsigned(other == bits) << from;
    });
    return same;
}

#define KGEN_REDUCE(name, result)                                                                  \
    template <typename T>                                                                          \
    __device__ __forceinline__ T name(unsigned mask, T value, KGEN_HERE) {                         \
        return kgen::warp::reduce(mask, value, place, [](T a, T b) { return T(result); });         \
    }
KGEN_REDUCE(__reduce_add_sync, unsigned(a) + unsigned(b))
KGEN_REDUCE(__reduce_min_sync, min(a, b))
KGEN_REDUCE(__reduce_max_sync, max(a, b))
KGEN_REDUCE(__reduce_and_sync, (a & b))
KGEN_REDUCE(__reduce_or_sync, a | b)
KGEN_REDUCE(__reduce_xor_sync, a ^ b)
#undef KGEN_REDUCE

// Every thread clears the count, since any one of them may have returned.
__device__ inline int __syncthreads_count(int vote, KGEN_HERE) {
    __shared__ int count;
    count = 0;
    kgen::warp::sync_block(place);
    if (vote)
        atomicAdd(&count, 1);
    kgen::warp::sync_block(place);
    int result = count;
    kgen::warp::sync_block(place);
    return result;
}

__device__ inline int __syncthreads_or(int vote, KGEN_HERE) {
    return __syncthreads_count(vote, place) != 0;
}

__device__ inline int __syncthreads_and(int vote, KGEN_HERE) {
    return __syncthreads_count(!vote, place) == 0;
}

#undef KGEN_HERE

#endif
