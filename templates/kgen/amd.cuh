// The kgen vocabulary on AMD GPUs with 64 lanes.
#pragma once

#include "kgen/amd_cuda.cuh"

// HIP's second bound is waves for each of a multiprocessor's four SIMDs, not resident blocks.
#if KGEN_OCCUPANCY
#define KGEN_WAVES_PER_SIMD ((KGEN_OCCUPANCY * ((KGEN_THREADS + 63) / 64) + 3) / 4)
#define KGEN_LAUNCH_BOUNDS __launch_bounds__(KGEN_THREADS, KGEN_WAVES_PER_SIMD)
#else
#define KGEN_LAUNCH_BOUNDS __launch_bounds__(KGEN_THREADS)
#endif

#define KGEN_EXPORT(entry)

__device__ inline void __trap() {
    __builtin_trap();
}

namespace kgen {

// ---- Numbers ----

__device__ inline float f16_to_float(f16 x) {
    return float(bit_cast<_Float16>(x));
}

// Hidden, or Clang merges it with a product before it, which then rounds once and loses -0.
__device__ inline f16 float_to_f16(float x) {
    asm("" : "+v"(x));
    return bit_cast<f16>(_Float16(x));
}

// Arithmetic here keeps a NaN's sign and payload.
__device__ inline float canonical(float x) {
    return bit_cast<float>(x != x ? 0x7fffffff : bit_cast<u32>(x + 0.0f));
}

// On gfx950, two of these are one instruction.
__device__ inline float max_or_nan(float a, float b) {
#if __has_builtin(__builtin_elementwise_maximum)
    return __builtin_elementwise_maximum(a, b);
#else
    return a > b || a != a ? a : b;
#endif
}

__device__ inline float quick_sqrt(float x) {
    return __builtin_amdgcn_sqrtf(x);
}

__device__ inline float quick_divide(float a, float b) {
    return a * __builtin_amdgcn_rcpf(b);
}

__device__ inline u32 opaque(u32 value) {
    asm("" : "+v"(value));
    return value;
}

// ---- Waves ----

namespace amd {

__device__ inline u32 count_below(u64 lanes) {
    return __builtin_amdgcn_mbcnt_hi(u32(lanes >> 32), __builtin_amdgcn_mbcnt_lo(u32(lanes), 0));
}

// Gives each lane the combination of itself and all lower lanes, in six DPP instructions: four
// within rows of 16, and two that pass a row's last value on. Lanes with no source get `identity`.
template <u32 identity, typename Combine>
__device__ inline u32 scan(u32 value, Combine combine) {
    constexpr int row_shift_right = 0x110, broadcast_15 = 0x142, broadcast_31 = 0x143;
#define KGEN_STEP(control, rows)                                                                   \
    value = combine(value,                                                                         \
                    u32(__builtin_amdgcn_update_dpp(identity, value, control, rows, 0xf, false)))
    KGEN_STEP(row_shift_right + 1, 0xf);
    KGEN_STEP(row_shift_right + 2, 0xf);
    KGEN_STEP(row_shift_right + 4, 0xf);
    KGEN_STEP(row_shift_right + 8, 0xf);
    KGEN_STEP(broadcast_15, 0xa);
    KGEN_STEP(broadcast_31, 0xc);
#undef KGEN_STEP
    return value;
}

} // namespace amd

__device__ inline int lane() {
    return int(amd::count_below(~0ull));
}

__device__ inline void wave_sync() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// A lane that is known when compiling is read without a trip through the LDS crossbar.
template <typename T>
__device__ __forceinline__ T wave_read(T value, int from_lane) {
    auto words = bit_cast<Vector<int, sizeof(T) / 4>>(value);
    for (int &word : words.items)
        word = __builtin_constant_p(from_lane) ? __builtin_amdgcn_readlane(word, from_lane & 63)
                                               : __builtin_amdgcn_ds_bpermute(from_lane * 4, word);
    return bit_cast<T>(words);
}

template <int distance>
__device__ inline u32 quad_swap(u32 value) {
    constexpr int sources = 0b11'10'01'00 ^ distance * 0b01'01'01'01;
    return u32(__builtin_amdgcn_update_dpp(0u, value, sources, 0xf, 0xf, true));
}

__device__ inline u64 wave_ballot(bool vote) {
    return __builtin_amdgcn_ballot_w64(vote);
}

// Opaque, or LLVM folds the first addition into whatever made the value, and loses its DPP form.
__device__ inline u32 wave_inclusive_sum(u32 value) {
    return amd::scan<0>(opaque(value), [](u32 a, u32 b) { return a + b; });
}

__device__ inline u32 wave_sum(u32 value) {
    return wave_read(wave_inclusive_sum(value), wave_size - 1);
}

__device__ inline u32 wave_min(u32 value) {
    return wave_read(amd::scan<~0u>(value, [](u32 a, u32 b) { return min(a, b); }), wave_size - 1);
}

__device__ inline u32 wave_max(u32 value) {
    return wave_read(amd::scan<0>(value, [](u32 a, u32 b) { return max(a, b); }), wave_size - 1);
}

// ---- Memory ----

extern __shared__ __attribute__((aligned(16))) u8 kgen_dynamic_shared[];

template <typename T>
__device__ inline T &dynamic_shared() {
    return *reinterpret_cast<T *>(kgen_dynamic_shared);
}

// LLVM wraps an atomic in code that pools a wave's lanes, unless the address may vary by lane.
__device__ inline u32 atomic_add_alone(u32 *counter, u32 amount) {
    return atomicAdd(counter + opaque(0), amount);
}

// Lanes that add to one address take turns here. So the spare bin is skipped, and the lanes that
// agree with the first leave it to add for them all.
__device__ inline void histogram_add(u32 *bins, u32 bin, u32 spare) {
    if (bin == spare)
        return;
    bool agrees = bin == u32(__builtin_amdgcn_readfirstlane(bin));
    u64 agreeing = wave_ballot(agrees);
    if (!agrees || amd::count_below(agreeing) == 0)
        atomicAdd(bins + bin, agrees ? u32(__popcll(agreeing)) : 1u);
}

template <bool as_pair>
class SharedWriter {
    Vector<u32, 2> *next;

  public:
    __device__ explicit SharedWriter(void *start) : next(static_cast<Vector<u32, 2> *>(start)) {}

    __device__ void put_if(u32 condition, u32 first, u32 second) {
        if (condition)
            *next++ = {{first, second}};
    }
};

template <typename T>
__device__ inline T load_once(const T *address) {
    if constexpr (sizeof(T) == 16) {
        using Words = u32 __attribute__((ext_vector_type(4)));
        return bit_cast<T>(__builtin_nontemporal_load(reinterpret_cast<const Words *>(address)));
    } else {
        return *address;
    }
}

__device__ inline void prefetch(const void *) {}

// ---- Overlap with neighbouring kernels: there is none, and there are no clusters ----

__device__ inline void wait_for_previous_kernel() {}
__device__ inline void let_next_kernel_start() {}

} // namespace kgen
