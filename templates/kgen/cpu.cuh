// The kgen vocabulary on the CPU target. Each meeting carries its caller's place in the source, so
// that the scheduler can tell when threads wait at different ones.
#pragma once

#include "kgen/cpu_cuda.cuh"

#define KGEN_LAUNCH_BOUNDS

#define KGEN_EXPORT(entry)                                                                         \
    extern "C" __attribute__((visibility("default"))) void kgen_run_thread(                        \
        kgen_cpu_block *kgen_block, void **kgen_args) {                                            \
        kgen::cpu::running = kgen_block;                                                           \
        kgen::cpu::call(entry, kgen_args);                                                         \
    }

namespace kgen {

namespace cpu {

template <typename... Parameters, typename... Read>
void call(void (*entry)(Parameters...), void **args, Read... read) {
    if constexpr (sizeof...(Read) == sizeof...(Parameters))
        entry(read...);
    else
        call(entry, args + 1, read...,
             *static_cast<__type_pack_element<sizeof...(Read), Parameters...> *>(*args));
}

// Combines the values of the lanes from 0 to `last`. With a lane missing, AMD would give nonsense.
template <typename Combine>
u32 wave_fold(u32 value, u32 result, int last, Place place, Combine combine) {
    const kgen_cpu_wave &wave = meet(KGEN_CPU_WAVE, value, place);
    if (wave.present != ~0ull >> (64 - wave_size))
        meet(KGEN_CPU_MISSING_LANE, 0, place);
    for (int lane = 0; lane <= last; lane++)
        result = combine(result, u32(wave.values[lane]));
    return result;
}

} // namespace cpu

// ---- Numbers ----

inline float f16_to_float(f16 x) {
    u32 sign = u32(x.bits & 0x8000) << 16, magnitude = u32(x.bits & 0x7fff) << 13;
    if (magnitude >= 0x7c00 << 13)
        return bit_cast<float>(sign | 0x7f800000 | magnitude);
    return bit_cast<float>(sign | bit_cast<u32>(bit_cast<float>(magnitude) * 0x1p112f));
}

inline f16 float_to_f16(float x) {
    u32 sign = bit_cast<u32>(x) >> 16 & 0x8000, bits = bit_cast<u32>(x) & 0x7fffffff;
    float magnitude = bit_cast<float>(bits);
    if (x != x)
        return bit_cast<f16>(u16(0x7fff));
    if (magnitude >= 65520.0f)
        return bit_cast<f16>(u16(sign | 0x7c00));
    if (magnitude < 0x1p-14f)
        return bit_cast<f16>(u16(sign | u32(__builtin_rintf(magnitude * 0x1p24f))));
    return bit_cast<f16>(u16(sign | (bits - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13));
}

inline float canonical(float x) {
    return x != x ? bit_cast<float>(0x7fffffff) : x + 0.0f;
}

inline float max_or_nan(float a, float b) {
    return a > b || a != a ? a : b;
}

inline float quick_sqrt(float x) {
    return sqrtf(x);
}

inline float quick_divide(float a, float b) {
    return a / b;
}

inline u32 opaque(u32 value) {
    return value;
}

// ---- Waves ----

inline int lane() {
    return int((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % wave_size);
}

inline void wave_sync(cpu::Place place = KGEN_CALLER) {
    cpu::meet(KGEN_CPU_WAVE, 0, place);
}

template <typename T>
T wave_read(T value, int from_lane, cpu::Place place = KGEN_CALLER) {
    u64 bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    const kgen_cpu_wave &wave = cpu::meet(KGEN_CPU_WAVE, bits, place);
    from_lane &= wave_size - 1;
    if (!(wave.present >> from_lane & 1))
        cpu::meet(KGEN_CPU_MISSING_LANE, 0, place);
    bits = wave.values[from_lane];
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

template <int distance>
u32 quad_swap(u32 value, cpu::Place place = KGEN_CALLER) {
    return wave_read(value, lane() ^ distance, place);
}

inline u64 wave_ballot(bool vote, cpu::Place place = KGEN_CALLER) {
    const kgen_cpu_wave &wave = cpu::meet(KGEN_CPU_WAVE, vote, place);
    u64 votes = 0;
    for (int lane = 0; lane < wave_size; lane++)
        votes |= (wave.values[lane] & 1) << lane;
    return votes & wave.present;
}

inline u32 wave_sum(u32 value, cpu::Place place = KGEN_CALLER) {
    return cpu::wave_fold(value, 0, wave_size - 1, place, [](u32 a, u32 b) { return a + b; });
}

inline u32 wave_min(u32 value, cpu::Place place = KGEN_CALLER) {
    return cpu::wave_fold(value, ~0u, wave_size - 1, place, [](u32 a, u32 b) { return min(a, b); });
}

inline u32 wave_max(u32 value, cpu::Place place = KGEN_CALLER) {
    return cpu::wave_fold(value, 0, wave_size - 1, place, [](u32 a, u32 b) { return max(a, b); });
}

inline u32 wave_inclusive_sum(u32 value, cpu::Place place = KGEN_CALLER) {
    return cpu::wave_fold(value, 0, lane(), place, [](u32 a, u32 b) { return a + b; });
}

// ---- Memory ----

template <typename T>
T &cluster_shared(u32 rank) {
    return *static_cast<T *>(cpu::running->shared[rank]);
}

template <typename T>
T &dynamic_shared() {
    return cluster_shared<T>(cpu::running->cluster_rank);
}

inline u32 atomic_add_alone(u32 *counter, u32 amount) {
    return atomicAdd(counter, amount);
}

inline void histogram_add(u32 *bins, u32 bin, u32 /*spare*/) {
    atomicAdd(bins + bin, 1);
}

template <bool as_pair>
class SharedWriter {
    u32 *next;

  public:
    explicit SharedWriter(void *start) : next(static_cast<u32 *>(start)) {}

    void put_if(u32 condition, u32 first, u32 second) {
        if (condition) {
            *next++ = first;
            *next++ = second;
        }
    }
};

// A GPU faults on a misaligned load, so this does too.
template <typename T>
T load_once(const T *address, cpu::Place place = KGEN_CALLER) {
    if (reinterpret_cast<size_t>(address) % alignof(T) != 0)
        __trap(place);
    return *address;
}

inline void prefetch(const void *) {}

// ---- Clusters, and overlap with neighbouring kernels ----

inline void cluster_arrive() {}

inline void cluster_wait(cpu::Place place = KGEN_CALLER) {
    cpu::meet(KGEN_CPU_CLUSTER, 0, place);
}

inline void wait_for_previous_kernel() {}
inline void let_next_kernel_start() {}

} // namespace kgen
