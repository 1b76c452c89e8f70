// Loads of weights that go straight to registers.
#pragma once

#include "kgen/memory.cuh"

namespace kgen::skinny {

// A chunk that is the first to leave the caches. With `whole_lines`, the L2 fetches its 128 bytes
// at once, which pays only if the same step of the wave reads them all.
template <bool whole_lines>
__device__ __forceinline__ Chunk load_streamed(const Chunk *address) {
#if defined(__CUDACC__) && !defined(__HIP__)
    Chunk chunk;
#define KGEN_LOAD(size)                                                                            \
    asm volatile("ld.global.cs" size ".v4.u32 {%0, %1, %2, %3}, [%4];"                             \
                 : "=r"(chunk.items[0]), "=r"(chunk.items[1]), "=r"(chunk.items[2]),               \
                   "=r"(chunk.items[3])                                                            \
                 : "l"(address))
    if constexpr (whole_lines)
        KGEN_LOAD(".L2::128B");
    else
        KGEN_LOAD("");
#undef KGEN_LOAD
    return chunk;
#else
    return load_once(address);
#endif
}

} // namespace kgen::skinny
