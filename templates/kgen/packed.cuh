// Neighbouring elements, kept in registers as they lie in memory.
#pragma once

namespace kgen {

// N elements of f32, f16 or bf16. Words keep a compiler from giving each half its own register.
template <typename T, int N>
struct Packed {
    static constexpr int word_count = N * sizeof(T) / 4;
    u32 words[word_count];

    __device__ float operator[](int i) const {
        if constexpr (is_same<T, float>)
            return bit_cast<float>(words[i]);
        else if constexpr (is_same<T, bf16>)
            return bit_cast<float>(i % 2 ? words[i / 2] & 0xffff0000 : words[i / 2] << 16);
        else
            return to_float(bit_cast<f16>(u16(words[i / 2] >> i % 2 * 16)));
    }

    // The `index`th run of M elements.
    template <int M>
    __device__ Packed<T, M> part(int index) const {
        Packed<T, M> run;
#pragma unroll
        for (int i = 0; i < run.word_count; i++)
            run.words[i] = words[index * run.word_count + i];
        return run;
    }
};

// The floats element(0) to element(N - 1).
template <int N, typename Element>
__device__ __forceinline__ Packed<float, N> floats_from(Element element) {
    Packed<float, N> run;
#pragma unroll
    for (int i = 0; i < N; i++)
        run.words[i] = bit_cast<u32>(float(element(i)));
    return run;
}

template <typename T>
__device__ inline bool is_aligned(const void *address) {
    return reinterpret_cast<u64>(address) % sizeof(T) == 0;
}

// Each nibble of `selector` picks a byte: 0 to 3 of a, 4 to 7 of b. Adding 8 gives eight copies of
// that byte's top bit.
template <u32 selector>
__device__ inline u32 permute_bytes(u32 a, u32 b) {
    u32 result = 0;
#if defined(__CUDACC__) && !defined(__HIP__)
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "n"(selector));
#else
#pragma unroll
    for (int i = 0; i < 4; i++) {
        u32 pick = selector >> 4 * i, byte = (pick & 4 ? b : a) >> 8 * (pick & 3) & 0xff;
        result |= (pick & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
#endif
    return result;
}

__device__ inline u32 low_halves(u32 a, u32 b) {
    return permute_bytes<0x5410>(a, b);
}

__device__ inline u32 high_halves(u32 a, u32 b) {
    return permute_bytes<0x7632>(a, b);
}

constexpr u32 infinity_bits = 0x7f800000;

#if defined(__CUDACC__) && !defined(__HIP__)

// For bf16 this leaves the busier integer units alone.
template <typename T>
__device__ inline u32 pair_magnitudes(u32 pair) {
    if constexpr (is_same<T, f16>)
        return pair & 0x7fff7fff;
    asm("abs.bf16x2 %0, %0;" : "+r"(pair));
    return pair;
}

// Of magnitudes. A NaN wins. From sm_90 on, two of these make one instruction.
template <typename T>
__device__ inline u32 pair_max(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 900
    asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
#else
    if constexpr (is_same<T, f16>)
        asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    else
        asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
#endif
    return a;
}

// `peak` is a magnitude. A NaN wins.
__device__ inline u32 raised_peak(u32 peak, float x) {
    float larger;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(bit_cast<float>(peak)), "f"(fabsf(x)));
    return bit_cast<u32>(larger);
}

// Each to nearest even.
__device__ inline u32 bf16_pair(float low, float high) {
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

__device__ inline u32 f16_pair(float low, float high) {
    u32 pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

#else

__device__ inline u32 f16_pair(float low, float high) {
    return float_to_f16(low).bits | u32(float_to_f16(high).bits) << 16;
}

template <typename T>
__device__ inline u32 pair_magnitudes(u32 pair) {
    return pair & 0x7fff7fff;
}

template <typename T>
__device__ inline u32 pair_max(u32 a, u32 b) {
    using Halves = u16 __attribute__((ext_vector_type(2)));
    return bit_cast<u32>(__builtin_elementwise_max(bit_cast<Halves>(a), bit_cast<Halves>(b)));
}

__device__ inline u32 raised_peak(u32 peak, float x) {
#ifdef __gfx950__
    return bit_cast<u32>(__builtin_elementwise_maximum(bit_cast<float>(peak), fabsf(x)));
#else
    return max(peak, bit_cast<u32>(x) & 0x7fffffff);
#endif
}

__device__ inline u32 bf16_pair(float low, float high) {
#ifdef __gfx950__
    using Floats = float __attribute__((ext_vector_type(2)));
    using Pair = __bf16 __attribute__((ext_vector_type(2)));
    return bit_cast<u32>(__builtin_convertvector(Floats{low, high}, Pair));
#else
    return from_float<bf16>(low).bits | u32(from_float<bf16>(high).bits) << 16;
#endif
}

#endif

// Each element to nearest even.
template <typename T, int N>
__device__ __forceinline__ Packed<T, N> rounded(const Packed<float, N> &run) {
    Packed<T, N> narrow;
#pragma unroll
    for (int i = 0; i < narrow.word_count; i++)
        if constexpr (is_same<T, float>)
            narrow.words[i] = run.words[i];
        else if constexpr (is_same<T, bf16>)
            narrow.words[i] = bf16_pair(run[2 * i], run[2 * i + 1]);
        else
            narrow.words[i] = f16_pair(run[2 * i], run[2 * i + 1]);
    return narrow;
}

template <typename T, int N>
__device__ __forceinline__ Packed<T, N> magnitudes_of(Packed<T, N> run) {
#pragma unroll
    for (u32 &word : run.words)
        word = pair_magnitudes<T>(word);
    return run;
}

template <typename T, int N>
__device__ __forceinline__ u32 peak_of_magnitudes(const Packed<T, N> &magnitudes) {
    u32 peaks = magnitudes.words[0];
#pragma unroll
    for (int i = 1; i < N / 2; i++)
        peaks = pair_max<T>(peaks, magnitudes.words[i]);
    return bit_cast<u32>(Packed<T, 2>{{pair_max<T>(peaks, peaks << 16)}}[1]);
}

// The largest magnitude, as the bits of a float. It is above infinity_bits if there is a NaN.
template <typename T, int N>
__device__ __forceinline__ u32 peak_bits(const Packed<T, N> &run) {
    if constexpr (sizeof(T) == 2) {
        return peak_of_magnitudes(magnitudes_of(run));
    } else {
        u32 peak = 0;
#pragma unroll
        for (int i = 0; i < N; i++)
            peak = raised_peak(peak, run[i]);
        return peak;
    }
}

// The same, skipping NaNs.
template <typename T, int N>
__device__ __forceinline__ u32 amax_bits(const Packed<T, N> &run) {
    u32 peak = peak_bits(run);
    if (peak > infinity_bits) {
        peak = 0;
#pragma unroll
        for (int i = 0; i < N; i++) {
            u32 magnitude = opaque(bit_cast<u32>(run[i])) & 0x7fffffff;
            peak = max(peak, magnitude > infinity_bits ? 0 : magnitude);
        }
    }
    return peak;
}

} // namespace kgen
