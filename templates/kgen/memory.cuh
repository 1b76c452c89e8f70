// Moving runs and tiles of a matrix that may be ragged, and aligned only to an element.
#pragma once

#include "kgen/packed.cuh"

namespace kgen {

using Chunk = Vector<u32, 4>;

// Whether this block may have to wait for the previous kernel, and so has time to prefetch.
__device__ inline bool may_start_early() {
    return blockIdx.x < 1024;
}

// To the L2. It may come before wait_for_previous_kernel().
__device__ inline void prefetch_chunks(const Chunk *first, u32 count) {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(16 * count));
#else
    for (u32 i = 0; i < count; i += 8)
        prefetch(first + i);
#endif
}

template <int N, typename T>
__device__ __forceinline__ Packed<T, N> load_whole_run(const T *address) {
    Vector<Chunk, N * sizeof(T) / sizeof(Chunk)> run;
    const Chunk *from = reinterpret_cast<const Chunk *>(address);
    // A run's later chunks come from the cache line that its first one brings.
#pragma unroll
    for (Chunk &chunk : run.items)
        chunk = sizeof run == sizeof chunk ? load_once(from++) : *from++;
    return bit_cast<Packed<T, N>>(run);
}

template <int N, typename T>
__device__ __forceinline__ Packed<T, N> load_part_of_run(const T *address, int length) {
    Packed<T, N> run = {};
#pragma unroll
    for (int i = 0; i < N; i++) {
        if constexpr (sizeof(T) == 4)
            run.words[i] = i < length ? bit_cast<u32>(address[i]) : 0;
        else
            run.words[i / 2] |= (i < length ? u32(address[i].bits) : 0) << i % 2 * 16;
    }
    return run;
}

// For runs that neighbouring threads will read one after another. The arguments are load_runs's.
template <int count, int run_bytes, typename Address, typename Length>
__device__ __forceinline__ void prefetch_runs(Address address, Length length) {
    if (!may_start_early() || threadIdx.x * run_bytes % 128)
        return;
#pragma unroll
    for (int i = 0; i < count; i++)
        if (length(i) > 0)
            prefetch(address(i));
}

// Run i comes from address(i). Its elements from length(i) on are zero, and are not read. One test
// serves all the runs, so that nothing stands between their loads.
template <typename T, int N, int count, typename Address, typename Length>
__device__ __forceinline__ void load_runs(Packed<T, N> (&runs)[count], Address address,
                                          Length length) {
    bool are_whole = true;
#pragma unroll
    for (int i = 0; i < count; i++)
        are_whole &= length(i) >= N && is_aligned<Chunk>(address(i));
    if (are_whole) {
#pragma unroll
        for (int i = 0; i < count; i++)
            runs[i] = load_whole_run<N>(address(i));
    } else {
#pragma unroll
        for (int i = 0; i < count; i++)
            runs[i] = load_part_of_run<N>(address(i), length(i));
    }
}

#if defined(__CUDACC__) && !defined(__HIP__)

// For each i below `count`, fills the chunk to(i) of shared memory: from(i) if exists(i), else
// zeros.
template <int count, typename To, typename From, typename Exists>
__device__ __forceinline__ void copy_to_shared(To to, From from, Exists exists) {
#pragma unroll
    for (int i = 0; i < count; i++)
        asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0;\n"
                     "  cp.async.cg.shared.global [%0], [%1], 16, absent; }"
                     :
                     : "r"(u32(__cvta_generic_to_shared(to(i)))), "l"(from(i)), "r"(u32(exists(i)))
                     : "memory");
}

// Of a Chunk or a u32, or of zeros unless it `exists`. The L2 fetches the whole line, for a row's
// later pieces.
template <typename T>
__device__ __forceinline__ void copy_piece_of_row(T *to, const T *from, bool exists) {
#define KGEN_COPY(cache)                                                                           \
    asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0;\n"                               \
                 "  cp.async." cache ".shared.global.L2::128B [%0], [%1], %3, absent; }"           \
                 :                                                                                 \
                 : "r"(u32(__cvta_generic_to_shared(to))), "l"(from), "r"(u32(exists)),            \
                   "n"(sizeof(T))                                                                  \
                 : "memory")
    if constexpr (sizeof(T) == sizeof(Chunk))
        KGEN_COPY("cg");
    else
        KGEN_COPY("ca");
#undef KGEN_COPY
}

// The thread's own copies are complete after this.
__device__ inline void wait_for_copies() {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

__device__ inline void end_batch_of_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// For all but the thread's latest batches.
template <int latest>
__device__ inline void wait_for_batches_of_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(latest) : "memory");
}

#else

template <int count, typename To, typename From, typename Exists>
__device__ __forceinline__ void copy_to_shared(To to, From from, Exists exists) {
    Chunk chunks[count];
#pragma unroll
    for (int i = 0; i < count; i++)
        chunks[i] = exists(i) ? load_once(from(i)) : Chunk{};
#pragma unroll
    for (int i = 0; i < count; i++)
        *to(i) = chunks[i];
}

template <typename T>
__device__ __forceinline__ void copy_piece_of_row(T *to, const T *from, bool exists) {
    *to = exists ? load_once(from) : T{};
}

__device__ inline void wait_for_copies() {}
__device__ inline void end_batch_of_copies() {}
template <int latest>
__device__ inline void wait_for_batches_of_copies() {}

#endif

// Reads N elements down a column of shared memory. Each 32 lanes read four strips of 8 columns: a
// lane's strip is lane() % 4, and its column lane() / 4 % 8. element(strip, row, column) gives an
// address. A strip's columns must be one chunk if T has 16 bits, and rows 8 apart must be `stride`
// bytes apart. Every lane of the wave must call this.
template <typename T, int N, int stride, typename Element>
__device__ __forceinline__ Packed<T, N> load_column(Element element) {
    Packed<T, N> run;
    u32 me = threadIdx.x % 32;
#if defined(__CUDACC__) && !defined(__HIP__)
    if constexpr (sizeof(T) == 2) {
        u32 top = u32(__cvta_generic_to_shared(element(me / 2 % 4, me / 8 * 2 + me % 2, 0)));
#pragma unroll
        for (int i = 0; i < N / 8; i++)
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(run.words[4 * i]), "=r"(run.words[4 * i + 1]),
                           "=r"(run.words[4 * i + 2]), "=r"(run.words[4 * i + 3])
                         : "r"(top + i * stride)
                         : "memory");
        return run;
    }
#endif
    auto at = [&](u32 row) { return *element(me % 4, row, me / 4); };
#pragma unroll
    for (int i = 0; i < run.word_count; i++) {
        if constexpr (sizeof(T) == 4)
            run.words[i] = bit_cast<u32>(at(i));
        else
            run.words[i] = at(2 * i).bits | u32(at(2 * i + 1).bits) << 16;
    }
    return run;
}

} // namespace kgen
