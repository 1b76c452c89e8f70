// kgen/product/target.cuh on the CPU target. A copy spoils its chunk when it starts, and fills it
// as late as it may, so that a missing wait or barrier shows.
#pragma once

namespace kgen::product {

constexpr bool has_direct_copies = true;

class Window {
    const u8 *base;

  public:
    explicit Window(const void *base) : base(static_cast<const u8 *>(base)) {}

    template <typename T>
    __noinline__ Loaded<T> load(Spot spot) const {
        Loaded<T> value = {};
        if (!spot.exists)
            return value;
        u64 offset = u64(spot.line) + spot.along;
        if (offset + sizeof(T) > window_bytes ||
            (is_same<T, Chunk> && !is_aligned<Chunk>(base + offset)))
            __trap();
        __builtin_memcpy(&value, base + offset, sizeof(T));
        return value;
    }
};

template <int stages, int copies_in_stage>
class Copies {
    struct {
        void *to;
        u32 bytes;
        Chunk value;
    } waiting[stages * copies_in_stage + 1];
    int started = 0, ended = 0;

  public:
    template <typename T>
    __noinline__ void start(T *to, const Window &window, Spot spot) {
        auto &copy = waiting[started++ % (stages * copies_in_stage)];
        copy = {to + lane(), sizeof(T)};
        Loaded<T> value = window.load<T>(spot);
        __builtin_memcpy(&copy.value, &value, sizeof(T));
        __builtin_memset(copy.to, 0xff, sizeof(T));
    }

    void end_stage() {}

    template <int unfinished>
    __noinline__ void meet(cpu::Place place = KGEN_CALLER) {
        if constexpr (copies_in_stage > 0)
            while (started - ended > unfinished * copies_in_stage) {
                auto &copy = waiting[ended++ % (stages * copies_in_stage)];
                __builtin_memcpy(copy.to, &copy.value, copy.bytes);
            }
        __syncthreads(place);
    }
};

template <typename T>
T *anchored(T *in_shared) {
    return in_shared;
}

inline u32 copy_origin() {
    return threadIdx.x - lane();
}

template <int multiplies>
void interleave() {}

template <int distance>
__noinline__ void trade(float &first, float &second) {
    trade_by_reading(first, second, distance);
}

} // namespace kgen::product
