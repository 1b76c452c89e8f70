// kgen/product/target.cuh on NVIDIA GPUs.
#pragma once

namespace kgen::product {

constexpr bool has_direct_copies = true;

class Window {
    const u8 *base;

  public:
    __device__ explicit Window(const void *base) : base(static_cast<const u8 *>(base)) {}

    __device__ const u8 *address(Spot spot) const { return base + opaque(spot.line + spot.along); }

    // In C++ a conditional load may become a branch, which nothing is scheduled across.
    template <typename T>
    __device__ __forceinline__ Loaded<T> load(Spot spot) const {
        Chunk words = {};
#define KGEN_LOAD(type, to)                                                                        \
    asm volatile(                                                                                  \
        "{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.L2::128B" type " " to ", [%4]; }"      \
        : "+r"(words.items[0]), "+r"(words.items[1]), "+r"(words.items[2]), "+r"(words.items[3])   \
        : "l"(address(spot)), "r"(u32(spot.exists)))
        if constexpr (is_same<T, Chunk>) {
            KGEN_LOAD(".v4.u32", "{%0, %1, %2, %3}");
            return words;
        } else {
            static_assert(is_same<T, u8>, "a word here would have to be aligned");
            KGEN_LOAD(".u8", "%0");
            return {{words.items[0]}};
        }
#undef KGEN_LOAD
    }
};

template <int stages, int copies_in_stage>
struct Copies {
    __device__ __forceinline__ void start(Chunk *to, const Window &window, Spot spot) {
        asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0;\n"
                     "  cp.async.cg.shared.global.L2::128B [%0], [%1], 16, absent; }"
                     :
                     : "r"(u32(__cvta_generic_to_shared(to))), "l"(window.address(spot)),
                       "r"(u32(spot.exists))
                     : "memory");
    }

    __device__ __forceinline__ void end_stage() {
        if constexpr (copies_in_stage > 0)
            asm volatile("cp.async.commit_group;" ::: "memory");
    }

    template <int unfinished>
    __device__ __forceinline__ void meet() {
        if constexpr (copies_in_stage > 0)
            asm volatile("cp.async.wait_group %0;" ::"n"(unfinished) : "memory");
        __syncthreads();
    }
};

template <typename T>
__device__ __forceinline__ T *anchored(T *in_shared) {
    return static_cast<T *>(
        __cvta_shared_to_generic(opaque(u32(__cvta_generic_to_shared(in_shared)))));
}

__device__ inline u32 copy_origin() {
    return threadIdx.x;
}

template <int multiplies>
__device__ inline void interleave() {}

template <int distance>
__device__ __forceinline__ void trade(float &first, float &second) {
    trade_by_reading(first, second, distance);
}

} // namespace kgen::product
