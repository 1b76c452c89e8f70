// MX operands for gfx950's block-scaled instruction: slabs that hold E8M0 scales too, and loaders
// that add them.
#pragma once

#include "kgen/product/loaders.cuh"

namespace kgen::product {

// A pass has four blocks, one for each group of lanes. Scales lie as AITER shuffles them: in
// patches for 32 lines and two passes, where a lane's word serves two fragments in both passes.
template <typename Element, int lines, int chunks, Layout layout = Layout::swizzled>
struct ScaledSlab : Slab<Element, lines, chunks, layout> {
    using Codes = Slab<Element, lines, chunks, layout>;
    static constexpr int patches = (Codes::passes + 1) / 2; // along k

    struct Fragment {
        matrix::ScaledPiece<Element> piece;
        u32 scales, shift;

        __device__ void settle() {
            scales >>= shift;
            shift = 0;
        }
    };

    u32 scales[lines / 32][patches][64];

    __device__ static u32 scale_byte(u32 line, u32 pass) { return line / 16 % 2 + pass % 2 * 2; }

    // Here `first` is a multiple of 32.
    template <int count, bool is_b>
    struct Reader {
        u32 first, words[count / 2];

        __device__ __forceinline__ Fragment read(const ScaledSlab &slab, int number, int pass) {
            if (number == 0 && pass % 2 == 0) {
                u32 word = threadIdx.x / 16 % 4 * 16 + own_line<is_b>();
                const u32 *own = &slab.scales[first / 32][pass / 2][word];
#pragma unroll
                for (int i = 0; i < count / 2; i++)
                    words[i] = read_shared(own + i * patches * 64);
            }
            typename Codes::template Reader<count, is_b> codes = {first};
            return {codes.read(slab, number, pass).pieces[0], words[number / 2],
                    8 * scale_byte(16 * number, pass)};
        }
    };

    template <typename Other>
    __device__ __forceinline__ static void multiply(matrix::Sums (&sums)[matrix::a_pieces],
                                                    const Fragment &a,
                                                    const typename Other::Fragment &b) {
        matrix::multiply_scaled<Element, typename Other::Element>(sums[0], a.piece, a.scales,
                                                                  b.piece, b.scales);
    }
};

// Scales that are shuffled already, from a multiple of 32 lines on. A step is whole patches.
template <typename Slab>
struct ShuffledScales {
    static constexpr int total = Slab::lines / 32 * Slab::patches * 64;
    static_assert(Slab::passes % 2 == 0);

    Window window;
    u32 count, blocks; // lines, and blocks in each

    __device__ u32 line(u32 index) const {
        u32 band = min(index / 64 / Slab::patches, (count - 1) / 32);
        return band * ((blocks + 7) / 8) * 256 + index % (64 * Slab::patches) * 4;
    }

    // The first of the word's two.
    __device__ static u32 block(u32 index, u32 step) {
        return (step * Slab::patches + index / 64 % Slab::patches) * 8 + index / 16 % 4;
    }

    __device__ Spot spot(u32 line, u32 index, u32 step) const {
        return {line, step * Slab::patches * 256, block(index, step) < blocks};
    }

    __device__ u32 fetch(u32 line, u32 index, u32 step) const {
        return window.load<u32>(spot(line, index, step)).items[0];
    }

    __device__ void put(u32 word, u32 index, u32 step, Slab &slab) const {
        write_shared(&slab.scales[0][0][0] + index,
                     block(index, step) + 4 < blocks ? word : word & 0xffff);
    }
};

// A word holds a line's four scales for a pass.
template <typename Slab>
__device__ __forceinline__ void put_pass_of_scales(u32 word, u32 line, u32 pass, Slab &slab) {
    u8 *first = reinterpret_cast<u8 *>(&slab.scales[line / 32][pass / 2][line % 16]);
#pragma unroll
    for (int group = 0; group < 4; group++)
        write_shared(first + Slab::scale_byte(line, pass) + group * 64, u8(word >> 8 * group));
}

// Row-major scales, at least four to a line. A line's last word ends where the line does.
template <typename Slab>
struct PlainScales {
    static constexpr int total = Slab::lines * Slab::passes;

    Window window;
    u32 count, blocks;

    __device__ u32 line(u32 index) const { return min(index / Slab::passes, count - 1) * blocks; }

    __device__ static u32 block(u32 index, u32 step) {
        return (step * Slab::passes + index % Slab::passes) * 4;
    }

    __device__ u32 fetch(u32 line, u32 index, u32 step) const {
        u32 first = block(index, step);
        return window.load<u32>({line, min(first, blocks - 4), first < blocks}).items[0];
    }

    __device__ void put(u32 word, u32 index, u32 step, Slab &slab) const {
        u32 first = block(index, step), repeated = (first - min(first, blocks - 4)) % 4;
        put_pass_of_scales(word >> 8 * repeated, index / Slab::passes, index % Slab::passes, slab);
    }
};

// A loader of codes, with scales as its first parts. They go through registers, which lets padding
// be cleared on the way. But loads end in order, so the wait for one step's scales also waits for
// the copies of the step before: more than three stages gain nothing.
template <typename Codes, typename Scales>
class WithScales : public Codes {
    using Words = Deal<Scales::total>;
    static constexpr int turns = Words::turns;
    Scales scales;
    u32 lines[turns], fetched[turns];

  public:
    static constexpr int parts = turns + Codes::parts;

    __device__ __forceinline__ WithScales(const Codes &codes, const Scales &scales)
        : Codes(codes), scales(scales) {
#pragma unroll
        for (int turn = 0; turn < turns; turn++)
            lines[turn] = scales.line(Words::number(turn));
    }

    __device__ __forceinline__ void begin(u32 step) {
#pragma unroll
        for (int turn = 0; turn < turns; turn++)
            fetched[turn] = scales.fetch(lines[turn], Words::number(turn), step);
        Codes::begin(step);
    }

    template <typename Copies>
    __device__ __forceinline__ void put(int part, u32 step, typename Codes::Slab &slab,
                                        Copies &copies) {
        if (part >= turns)
            return Codes::put(part - turns, step, slab, copies);
        u32 index = Words::number(part);
        scales.put(fetched[part], index, step, slab);
        fetched[part] = scales.fetch(lines[part], index, step + 1);
    }
};

// The same for ShuffledScales whose lines are whole patches, and so can be copied as they are.
template <typename Codes>
class WithCopiedScales : public Codes {
    using Scales = ShuffledScales<typename Codes::Slab>;
    using Words = Deal<Scales::total>;
    static constexpr int turns = Words::turns;
    Scales scales;
    u32 lines[turns], origin = copy_origin();

  public:
    static constexpr int parts = turns + Codes::parts, copies = turns + Codes::copies;

    __device__ __forceinline__ WithCopiedScales(const Codes &codes, const Scales &scales)
        : Codes(codes), scales(scales) {
#pragma unroll
        for (int turn = 0; turn < turns; turn++)
            lines[turn] = scales.line(Words::number(turn));
    }

    template <typename Copies>
    __device__ __forceinline__ void put(int part, u32 step, typename Codes::Slab &slab,
                                        Copies &all) {
        if (part >= turns)
            return Codes::put(part - turns, step, slab, all);
        u32 *to = &slab.scales[0][0][0] + Words::near(part, origin) + Words::beyond(part);
        all.start(to, scales.window, scales.spot(lines[part], Words::number(part), step));
    }
};

} // namespace kgen::product
