// The atomics that kgen/device.cuh leaves out.
#pragma once

namespace kgen {

// Replaces a value by update(value), and gives the old one. Bits is an integer of the same size.
template <typename Bits, typename T, typename Update>
__device__ T atomic_update(T *address, Update update) {
    auto *bits = reinterpret_cast<Bits *>(address);
    for (Bits seen = *bits;;) {
        Bits was = atomicCAS(bits, seen, bit_cast<Bits>(T(update(bit_cast<T>(seen)))));
        if (was == seen)
            return bit_cast<T>(was);
        seen = was;
    }
}

} // namespace kgen

#if defined(__HIP__)

__device__ inline unsigned atomicInc(unsigned *address, unsigned limit) {
    return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent");
}

__device__ inline unsigned atomicDec(unsigned *address, unsigned limit) {
    return __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "agent");
}

__device__ inline void __threadfence_system() {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}

#elif !defined(__CUDACC_RTC__)

inline unsigned atomicInc(unsigned *address, unsigned limit) {
    return atomicExch(address, *address >= limit ? 0 : *address + 1);
}

inline unsigned atomicDec(unsigned *address, unsigned limit) {
    return atomicExch(address, *address == 0 || *address > limit ? limit : *address - 1);
}

inline void __threadfence_system() {}

#endif

// What is atomic for the device is so for the block.
#ifndef __CUDACC_RTC__
#define atomicAdd_block atomicAdd
#define atomicSub_block atomicSub
#define atomicMin_block atomicMin
#define atomicMax_block atomicMax
#define atomicAnd_block atomicAnd
#define atomicOr_block atomicOr
#define atomicXor_block atomicXor
#define atomicExch_block atomicExch
#define atomicCAS_block atomicCAS
#endif
