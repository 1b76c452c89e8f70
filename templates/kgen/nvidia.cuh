// The kgen vocabulary on NVIDIA GPUs.
#pragma once

#include "kgen/types.cuh"

#if KGEN_OCCUPANCY
#define KGEN_LAUNCH_BOUNDS __launch_bounds__(KGEN_THREADS, KGEN_OCCUPANCY)
#else
#define KGEN_LAUNCH_BOUNDS __launch_bounds__(KGEN_THREADS)
#endif

#define KGEN_EXPORT(entry)

namespace kgen {

// ---- Numbers ----

__device__ inline float f16_to_float(f16 x) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

__device__ inline f16 float_to_f16(float x) {
    f16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
    return narrow;
}

// An addition does both here: every NaN that arithmetic produces is 0x7fffffff.
__device__ inline float canonical(float x) {
    return __fadd_rn(x, 0.0f);
}

__device__ inline float max_or_nan(float a, float b) {
    float larger;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(a), "f"(b));
    return larger;
}

__device__ inline float quick_sqrt(float x) {
    float root;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
    return root;
}

__device__ inline float quick_divide(float a, float b) {
    return __fdividef(a, b);
}

__device__ inline u32 opaque(u32 value) {
    asm("" : "+r"(value));
    return value;
}

// ---- Waves ----

constexpr u32 all_lanes = 0xffffffff;

__device__ inline int lane() {
    u32 id;
    asm("mov.u32 %0, %%laneid;" : "=r"(id));
    return int(id);
}

__device__ inline void wave_sync() {
    __syncwarp();
}

template <typename T>
__device__ inline T wave_read(T value, int from_lane) {
    return __shfl_sync(all_lanes, value, from_lane);
}

template <int distance>
__device__ inline u32 quad_swap(u32 value) {
    return __shfl_xor_sync(all_lanes, value, distance);
}

__device__ inline u64 wave_ballot(bool vote) {
    return __ballot_sync(all_lanes, vote);
}

__device__ inline u32 wave_sum(u32 value) {
    return __reduce_add_sync(all_lanes, value);
}

__device__ inline u32 wave_min(u32 value) {
    return __reduce_min_sync(all_lanes, value);
}

__device__ inline u32 wave_max(u32 value) {
    return __reduce_max_sync(all_lanes, value);
}

// The shuffle's own predicate says whether the source lane exists, which saves a comparison.
__device__ inline u32 wave_inclusive_sum(u32 value) {
#pragma unroll
    for (int distance = 1; distance < wave_size; distance *= 2)
        asm volatile("{ .reg .u32 lower; .reg .pred exists;\n"
                     "  shfl.sync.up.b32 lower|exists, %0, %1, 0, 0xffffffff;\n"
                     "  @exists add.u32 %0, %0, lower; }"
                     : "+r"(value)
                     : "r"(distance));
    return value;
}

// ---- Memory ----

template <typename T>
__device__ inline T &dynamic_shared() {
    extern __shared__ __align__(128) u8 kgen_dynamic_shared[];
    return *reinterpret_cast<T *>(kgen_dynamic_shared);
}

// ptxas wraps an atomic in code that pools a wave's lanes, unless the address may vary by lane.
// threadIdx.z is always below 64.
__device__ inline u32 atomic_add_alone(u32 *counter, u32 amount) {
    return atomicAdd(counter + (opaque(threadIdx.z) >> 6), amount);
}

// The hardware pools the lanes that count the same bin, so the spare one costs less than a branch.
__device__ inline void histogram_add(u32 *bins, u32 bin, u32 /*spare*/) {
    atomicAdd(bins + bin, 1);
}

// In C++ a conditional store becomes a branch. One store of a pair is faster than two of a word,
// but takes two more registers that must be neighbours.
template <bool as_pair>
class SharedWriter {
    u32 address;

  public:
    __device__ explicit SharedWriter(void *start) : address(u32(__cvta_generic_to_shared(start))) {}

    __device__ void put_if(u32 condition, u32 first, u32 second) {
#define KGEN_PUT_IF(stores)                                                                        \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; " stores " @p add.u32 %0, %0, 8; }"        \
                 : "+r"(address)                                                                   \
                 : "r"(condition), "r"(first), "r"(second)                                         \
                 : "memory")
        if constexpr (as_pair)
            KGEN_PUT_IF("@p st.shared.v2.u32 [%0], {%2, %3};");
        else
            KGEN_PUT_IF("@p st.shared.u32 [%0], %2; @p st.shared.u32 [%0 + 4], %3;");
#undef KGEN_PUT_IF
    }
};

// Not the non-coherent load: a kernel that overlaps the previous one reads what that one wrote.
template <typename T>
__device__ inline T load_once(const T *address) {
    if constexpr (sizeof(T) == 16) {
        Vector<u32, 4> words;
        asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words.items[0]), "=r"(words.items[1]), "=r"(words.items[2]),
                       "=r"(words.items[3])
                     : "l"(address));
        return bit_cast<T>(words);
    } else {
        return *address;
    }
}

__device__ inline void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// ---- Clusters, and overlap with neighbouring kernels ----

#if __CUDA_ARCH__ >= 900

template <typename T>
__device__ inline T &cluster_shared(u32 rank) {
    T *mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(&dynamic_shared<T>()), "r"(rank));
    return *mapped;
}

__device__ inline void cluster_arrive() {
    asm volatile("barrier.cluster.arrive;" ::: "memory");
}

__device__ inline void cluster_wait() {
    asm volatile("barrier.cluster.wait;" ::: "memory");
}

__device__ inline void wait_for_previous_kernel() {
    asm volatile("griddepcontrol.wait;" ::: "memory");
}

__device__ inline void let_next_kernel_start() {
    asm volatile("griddepcontrol.launch_dependents;");
}

#else

__device__ inline void wait_for_previous_kernel() {}
__device__ inline void let_next_kernel_start() {}

#endif

} // namespace kgen
