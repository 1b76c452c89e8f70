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

__device__ __forceinline__ void trade_by_reading(float &first, float &second, int distance) {
    bool is_upper = matrix::group() & distance;
    float got =
        wave_read(is_upper ? first : second, lane() ^ distance * (wave_size == 32 ? 1 : 16));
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
//     to[threadIdx.x] in shared memory. end_stage() follows each `copies_in_stage` of those.
//     meet<n>() waits for all but the last n stages' copies, and is a barrier for the block.
//
// anchored(address)
//     The same address in shared memory. Constants that are added to it become offsets in the
//     instructions, where a compiler would else give each sum a register.
//
// wave_number()
//     The wave's place in its block.
//
// interleave<multiplies>()
//     Asks that the code since the last call stay in place, with its other instructions spread
//     among its `multiplies` matrix instructions.
//
// trade<distance>(first, second)
//     Between two lanes whose groups differ in that bit, the lower's `second` and the upper's
//     `first` change places.
#if defined(__HIP__)
#include "kgen/product/amd.cuh"
#elif defined(__CUDACC__)
#include "kgen/product/nvidia.cuh"
#else
#include "kgen/product/cpu.cuh"
#endif
