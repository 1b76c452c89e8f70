// kgen/product/target.cuh on AMD GPUs, by buffer instructions: they take 32-bit offsets, and give
// zeros past the buffer's end with no branch.
#pragma once

namespace kgen::product {

#ifdef __gfx950__
constexpr bool has_direct_copies = true, has_wide_instructions = true;
#else
// Copies to shared memory take only a word, and a matrix instruction only half a chunk.
constexpr bool has_direct_copies = false, has_wide_instructions = false;
#endif

using Descriptor = matrix::Register<u32, 4>;
using SharedAddress = __attribute__((address_space(3))) void *;

// Clang's builtins for these are newer than some releases of hipRTC.
__device__ matrix::Register<u32, 4> buffer_chunk(Descriptor, u32 offset, u32,
                                                 u32) __asm("llvm.amdgcn.raw.buffer.load.v4i32");
__device__ u32 buffer_word(Descriptor, u32 offset, u32,
                           u32) __asm("llvm.amdgcn.raw.buffer.load.i32");
__device__ u8 buffer_byte(Descriptor, u32 offset, u32, u32) __asm("llvm.amdgcn.raw.buffer.load.i8");
__device__ void buffer_to_shared(Descriptor, SharedAddress, u32 bytes, u32 offset, u32, u32,
                                 u32) __asm("llvm.amdgcn.raw.buffer.load.lds");

struct Window {
    Descriptor descriptor;

    __device__ explicit Window(const void *base) {
        constexpr u32 raw_words = 0x20000;
        u64 address = reinterpret_cast<u64>(base);
        descriptor = {u32(__builtin_amdgcn_readfirstlane(u32(address))),
                      u32(__builtin_amdgcn_readfirstlane(u32(address >> 32))), window_bytes,
                      raw_words};
    }

    __device__ static u32 offset(Spot spot) {
        return spot.line + (spot.exists ? spot.along : window_bytes);
    }

    template <typename T>
    __device__ __forceinline__ Loaded<T> load(Spot spot) const {
        if constexpr (is_same<T, Chunk>)
            return __builtin_bit_cast(Chunk, buffer_chunk(descriptor, offset(spot), 0, 0));
        else if constexpr (is_same<T, u32>)
            return {{buffer_word(descriptor, offset(spot), 0, 0)}};
        else
            return {{buffer_byte(descriptor, offset(spot), 0, 0)}};
    }
};

// Loads end in order, and the wave counts those that have not. Other loads among the copies only
// make the wait longer.
template <int stages, int copies_in_stage>
struct Copies {
    template <typename T>
    __device__ __forceinline__ void start(T *to, const Window &window, Spot spot) {
        buffer_to_shared(window.descriptor, (SharedAddress)to, sizeof(T), Window::offset(spot), 0,
                         0, 0);
    }

    __device__ void end_stage() {}

    // __syncthreads would wait for every copy.
    template <int unfinished>
    __device__ __forceinline__ void meet() {
        constexpr int any = 63, allowed = unfinished * copies_in_stage;
        constexpr int loads = copies_in_stage > 0 && allowed < any ? allowed : any;
        constexpr int any_exports_and_no_shared = 0x070;
        asm volatile("" ::: "memory");
        __builtin_amdgcn_sched_barrier(0);
        __builtin_amdgcn_s_waitcnt(loads / 16 << 14 | loads % 16 | any_exports_and_no_shared);
        __builtin_amdgcn_s_barrier();
        __builtin_amdgcn_sched_barrier(0);
        asm volatile("" ::: "memory");
    }
};

template <typename T>
__device__ T *anchored(T *in_shared) {
    return in_shared;
}

// The instruction adds the lane itself.
__device__ inline u32 copy_origin() {
    return __builtin_amdgcn_readfirstlane(threadIdx.x / wave_size) * wave_size;
}

// A wave issues in order, so other work is free only between two matrix instructions.
template <int multiplies>
__device__ __forceinline__ void interleave() {
    constexpr int matrix_unit = 0x8, vector_unit = 0x2, global_memory = 0x10, shared_memory = 0x80;
#pragma unroll
    for (int i = 0; i < (has_wide_instructions ? 1 : 2) * multiplies; i++) {
        __builtin_amdgcn_sched_group_barrier(matrix_unit, 1, 0);
        __builtin_amdgcn_sched_group_barrier(vector_unit, 2, 0);
        __builtin_amdgcn_sched_group_barrier(shared_memory, 2, 0);
        __builtin_amdgcn_sched_group_barrier(global_memory, 1, 0);
    }
    __builtin_amdgcn_sched_barrier(0);
}

template <int distance>
__device__ __forceinline__ void trade(float &first, float &second) {
#ifdef __gfx950__
    static_assert(distance == 1, "runs of 16 sums are not offered");
    auto traded =
        __builtin_amdgcn_permlane32_swap(bit_cast<u32>(first), bit_cast<u32>(second), false, false);
    first = bit_cast<float>(u32(traded[0]));
    second = bit_cast<float>(u32(traded[1]));
#else
    trade_by_reading(first, second, distance);
#endif
}

} // namespace kgen::product
