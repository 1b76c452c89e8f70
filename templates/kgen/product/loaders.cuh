// A *loader* fills an operand's slabs, a step of k at a time, in `parts` that the main loop spreads
// among its multiplications:
//
//     Slab                            the type that it fills
//     parts, copies                   of a step; `copies` of the parts are Copies::start
//     slab(stage, step)               where that step is kept
//     begin(step)                     once, before any put of that, the first step
//     put(part, step, slab, copies)   in order of steps, and for a few past the last
//
// Past an operand's end along k it must put zeros. Lines past its end may hold anything.
#pragma once

#include "kgen/product/slab.cuh"

namespace kgen::product {

// A *source* says where an operand is. A loader asks it once for each line(number) that the thread
// works on, so gathered lines cost no more than these. The last of the `count` lines stands in for
// those beyond. They must be aligned to a chunk, and end within window_bytes of the first.
template <Layout layout = Layout::swizzled>
struct Strided {
    Window window;
    u32 stride, count, chunks; // bytes from line to line; how many lines, and chunks in each

    __device__ u32 line(u32 number) const {
        u32 at = min(number, count - 1);
        return layout == Layout::interleaved ? at / 16 * 16 * stride + at % 16 * 16 : at * stride;
    }

    __device__ Spot spot(u32 line, u32 chunk) const {
        return {line, chunk * (layout == Layout::interleaved ? 256 : 16), chunk < chunks};
    }

    static constexpr int growth = 1;
    __device__ Chunk fetch(u32 line, u32 chunk) const {
        return window.load<Chunk>(spot(line, chunk));
    }
    __device__ static Chunk decode(const Chunk &fetched, int) { return fetched; }
};

// Deals `total` things out to the threads. Where they do not come out even, the first are dealt
// twice. A thread's turns are alike but for a constant if they are a multiple of `band` apart.
template <int total, int band = total>
struct Deal {
    static constexpr int turns = (total + KGEN_THREADS - 1) / KGEN_THREADS;
    static constexpr int period =
        total % KGEN_THREADS ? turns : (band + KGEN_THREADS - 1) / KGEN_THREADS;

    // The two add up to the thing's number.
    __device__ static int beyond(int turn) { return turn / period * period * KGEN_THREADS; }
    __device__ static u32 near(int turn, u32 thread = threadIdx.x) {
        u32 index = turn % period * KGEN_THREADS + thread % KGEN_THREADS;
        return (turn + 1) * KGEN_THREADS <= total ? index : index % total;
    }

    __device__ static u32 number(int turn) { return near(turn) + beyond(turn); }
};

template <typename Type>
struct Ring {
    using Slab = Type;
    Slab *slabs; // one for each stage

    __device__ Slab &slab(u32 stage, u32) const { return slabs[stage]; }
};

// Copies straight to shared memory. The source needs `window`, line(number) and spot(line, chunk).
template <typename Slab, typename Source>
class Copier : public Ring<Slab> {
    using Chunks = Deal<Slab::lines * Slab::chunks, 16 * Slab::chunks>;
    Source source;
    decltype(source.line(0)) lines[Chunks::turns];
    u32 origin = copy_origin();

  public:
    static constexpr int parts = Chunks::turns, copies = parts;

    __device__ __forceinline__ Copier(Slab *slabs, const Source &source)
        : Ring<Slab>{slabs}, source(source) {
#pragma unroll
        for (int part = 0; part < parts; part++)
            lines[part] = source.line(Slab::line_at(Chunks::number(part)));
    }

    __device__ void begin(u32) {}

    template <typename Copies>
    __device__ __forceinline__ void put(int part, u32 step, Slab &slab, Copies &all) {
        u32 chunk = step * Slab::chunks + Slab::chunk_at(Chunks::near(part));
        Chunk *to = anchored(slab.items + Chunks::near(part, origin)) + Chunks::beyond(part);
        all.start(to, source.window, source.spot(lines[part], chunk));
    }
};

// Goes through registers, a step ahead. What the source gives for fetch(line, chunk) becomes
// `growth` chunks of the slab, each by decode(fetched, i). So an element is decoded once for the
// block, and not once for each wave.
template <typename Slab, typename Source>
class Decoder : public Ring<Slab> {
    static constexpr int growth = Source::growth, across = Slab::chunks / growth;
    using Chunks = Deal<Slab::lines * across, 16 * across>;
    static constexpr int turns = Chunks::turns;
    Source source;
    decltype(source.line(0)) lines[turns];
    decltype(source.fetch(lines[0], 0)) fetched[turns];

    __device__ __forceinline__ void fetch(int turn, u32 step) {
        fetched[turn] = source.fetch(lines[turn], step * across + Chunks::near(turn) % across);
    }

  public:
    static constexpr int parts = turns * growth, copies = 0;

    __device__ __forceinline__ Decoder(Slab *slabs, const Source &source)
        : Ring<Slab>{slabs}, source(source) {
#pragma unroll
        for (int turn = 0; turn < turns; turn++)
            lines[turn] = source.line(Chunks::number(turn) / across);
    }

    __device__ __forceinline__ void begin(u32 step) {
#pragma unroll
        for (int turn = 0; turn < turns; turn++)
            fetch(turn, step);
    }

    template <typename Copies>
    __device__ __forceinline__ void put(int part, u32 step, Slab &slab, Copies &) {
        int turn = part / growth, i = part % growth;
        u32 near = Chunks::near(turn);
        Chunk *to = anchored(slab.items + Slab::index(near / across, near % across * growth + i));
        write_shared(to + Chunks::beyond(turn) * growth, source.decode(fetched[turn], i));
        if (i == growth - 1)
            fetch(turn, step + 1);
    }
};

// For elements that need no decoding. With kgen/matrix/part.yaml's matrix_has_copies as
// `is_direct`, the CPU target takes the way of the GPU that it stands in for.
template <bool is_direct = has_direct_copies, typename Slab, typename Source>
__device__ __forceinline__ auto plain_loader(Slab *slabs, const Source &source) {
    if constexpr (is_direct)
        return Copier<Slab, Source>(slabs, source);
    else
        return Decoder<Slab, Source>(slabs, source);
}

// An operand that the caller has put in shared memory, as `count` slabs that the steps go round.
template <typename Type, int count = 1>
struct Resident {
    using Slab = Type;
    static constexpr int parts = 0, copies = 0;
    Slab *slabs;

    __device__ Slab &slab(u32, u32 step) const { return slabs[step % count]; }
    __device__ void begin(u32) {}
    template <typename Copies>
    __device__ void put(int, u32, Slab &, Copies &) {}
};

// All the parts of one step.
template <typename Loader, typename Copies>
__device__ __forceinline__ void put_step(Loader &loader, u32 stage, u32 step, Copies &copies) {
#pragma unroll
    for (int part = 0; part < Loader::parts; part++)
        loader.put(part, step, loader.slab(stage, step), copies);
}

} // namespace kgen::product
