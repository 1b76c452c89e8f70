// Shared memory that a thread fills for itself, many loads ahead and with no barrier. Registers
// cannot do that: a loop's loads share one counter, so to wait for one is to wait for all.
#pragma once

#include "kgen/hopper/barrier.cuh"
#include "kgen/memory.cuh"

namespace kgen::hopper {

// Zeros unless it `exists`. The L2 fetches the 256 bytes around it, for the row's later chunks.
__device__ inline void fetch_chunk(u32 pocket, const u8 *from, bool exists) {
    asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(pocket), "l"(from),
                 "r"(exists ? 16 : 0)
                 : "memory");
}

__device__ inline Vector<u32, 4> read_chunk(u32 pocket) {
    Vector<u32, 4> chunk;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(chunk.items[0]), "=r"(chunk.items[1]), "=r"(chunk.items[2]),
                   "=r"(chunk.items[3])
                 : "r"(pocket)
                 : "memory");
    return chunk;
}

// Of 2, 4, 8 or 16 bytes.
template <typename T>
__device__ inline T read_shared(u32 address) {
    if constexpr (sizeof(T) == 2) {
        u16 half;
        asm volatile("ld.shared.u16 %0, [%1];" : "=h"(half) : "r"(address) : "memory");
        return bit_cast<T>(half);
    } else if constexpr (sizeof(T) == 4) {
        u32 word;
        asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
        return bit_cast<T>(word);
    } else if constexpr (sizeof(T) == 8) {
        Vector<u32, 2> words;
        asm volatile("ld.shared.v2.u32 {%0, %1}, [%2];"
                     : "=r"(words.items[0]), "=r"(words.items[1])
                     : "r"(address)
                     : "memory");
        return bit_cast<T>(words);
    } else {
        return bit_cast<T>(read_chunk(address));
    }
}

__device__ inline void write_chunk(u32 pocket, const Chunk &chunk) {
    asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(pocket), "r"(chunk.items[0]),
                 "r"(chunk.items[1]), "r"(chunk.items[2]), "r"(chunk.items[3])
                 : "memory");
}

// The least that can be copied is an aligned word, so a byte lands at its own place in one.
__device__ inline u32 place_in_word(const u8 *byte) {
    return u32(reinterpret_cast<u64>(byte)) % 4;
}

// Zero unless it `exists`. Nothing after the byte is read.
__device__ inline void fetch_byte(u32 pocket, const u8 *from, bool exists) {
    asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], 4, %2;" ::"r"(pocket),
                 "l"(reinterpret_cast<u64>(from) & ~3ull), "r"(exists ? place_in_word(from) + 1 : 0)
                 : "memory");
}

// All of the aligned word that holds this address, or zero unless it `exists`.
__device__ inline void fetch_word(u32 pocket, const void *within, bool exists) {
    asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0;\n"
                 "  cp.async.ca.shared.global.L2::128B [%0], [%1], 4, absent; }" ::"r"(pocket),
                 "l"(reinterpret_cast<u64>(within) & ~3ull), "r"(u32(exists))
                 : "memory");
}

__device__ inline u32 read_byte(u32 pocket, const u8 *fetched_from) {
    u32 byte;
    asm volatile("ld.shared.u8 %0, [%1];"
                 : "=r"(byte)
                 : "r"(pocket + place_in_word(fetched_from))
                 : "memory");
    return byte;
}

} // namespace kgen::hopper
