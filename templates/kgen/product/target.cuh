// What the tiled product needs of a target, beside its matrix instructions.
#pragma once

#include "kgen/matrix.cuh"
#include "kgen/memory.cuh"

namespace kgen::product {

constexpr u32 window_bytes = 1u << 31;

// A place in a Window: where its line starts, and how many bytes along that it is. One that does
// not exist is not read, and gives zeros.
struct Spot {
    u32 line, along;
    bool exists;
};

// A byte is loaded as a word, so that nothing has to widen it, and so wait for it, at once.
template <typename T>
using Loaded = Vector<u32, (sizeof(T) + 3) / 4>;

// LLVM makes an access to shared memory wait for all copies on their way there, unless it has an
// alias scope, as these give it.
template <typename T>
__device__ __forceinline__ T read_shared(const T *__restrict__ from) {
    return *from;
}

template <typename T>
__device__ __forceinline__ void write_shared(T *__restrict__ to, Exactly<T> value) {
    *to = value;
}

// Which of a fragment's four runs of columns a group of lanes gets. gfx950 puts neighbouring runs
// in the two halves of a wave, to join them with v_permlane32_swap. AMD's emulator gets the
// instruction for neighbouring groups wrong.
__device__ inline u32 run_place(u32 group) {
#if defined(__gfx950__) || (KGEN_WAVE == 64 && !defined(__HIP__))
    return group / 2 + group % 2 * 2;
#else
    return group;
#endif
}

// With 64 lanes, the line of a fragment that this lane reads.
template <bool is_b>
__device__ inline u32 own_line() {
    return is_b ? run_place(threadIdx.x / 4 % 4) * 4 + threadIdx.x % 4 : threadIdx.x % 16;
}

__device__ __forceinline__ void trade_by_reading(float &first, float &second, u32 distance) {
    u32 groups = run_place(distance), lanes = wave_size == 32 ? groups : 16 * groups;
    bool is_upper = lane() & lanes;
    float got = wave_read(is_upper ? first : second, lane() ^ lanes);
    first = is_upper ? got : first;
    second = is_upper ? second : got;
}

} // namespace kgen::product

// Each of these defines:
//
// Window(base)
//     The window_bytes of global memory from an address that the whole wave shares. load<T>(spot)
//     reads an aligned Chunk or a u8, and with 64 lanes also a u32 of any alignment.
//
// Copies<stages, copies_in_stage>
//     Where has_direct_copies, start(to + copy_origin(), window, spot) begins to copy a chunk to
//     to[threadIdx.x] in shared memory; with 64 lanes, also an aligned u32. end_stage() follows
//     each `copies_in_stage` of those. meet<n>() waits for all but the last n stages' copies, and
//     is a barrier for the block.
//
// anchored(address)
//     The same address in shared memory. Constants that are added to it become offsets in the
//     instructions, where a compiler would else give each sum a register.
//
// interleave<multiplies>()
//     Asks that the code since the last call stay in place, with its other instructions spread
//     among its `multiplies` matrix instructions.
//
// trade<distance>(first, second)
//     Between two lanes whose run_place differs in that bit, the lower's `second` and the upper's
//     `first` change places.
#if defined(__HIP__)
#include "kgen/product/amd.cuh"
#elif defined(__CUDACC__)
#include "kgen/product/nvidia.cuh"
#else
#include "kgen/product/cpu.cuh"
#endif
