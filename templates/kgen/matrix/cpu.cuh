// kgen/matrix.cuh on the CPU target. The lanes meet once for an instruction, each with the address
// of its operands, and the first to go on computes for them all.
#pragma once

namespace kgen::matrix {

namespace model {

struct Operands {
    Sums *sums;
    const u32 *a, *b;
    u32 a_scale, b_scale;
    bool is_done;
};

inline const kgen_cpu_wave &meet_whole_wave(const void *address, cpu::Place place) {
    const kgen_cpu_wave &wave = cpu::meet(KGEN_CPU_WAVE, reinterpret_cast<u64>(address), place);
    if (wave.present != ~0ull >> (64 - wave_size))
        cpu::meet(KGEN_CPU_MISSING_LANE, 0, place);
    return wave;
}

// Element i of a piece.
template <typename Element>
float value_of(const u32 *piece, int i) {
    constexpr int bits = bits_of<Element>;
    u32 code = piece[i * bits / 32] >> i * bits % 32 & ((1 << bits) - 1);
    if constexpr (bits == 16)
        return to_float(bit_cast<Element>(u16(code)));
    else if constexpr (is_same<Element, E5M2>)
        return to_float(bit_cast<f16>(u16(code << 8)));
    else if (bits == 8 && (Element::is_fnuz ? code : code & 0x7f) == Element::nan)
        return __builtin_nanf("");
    else if constexpr (bits == 4)
        return (code & 8 ? -0.5f : 0.5f) * float(0xc8643210 >> code % 8 * 4 & 15);
    else
        return decode<Element>(code);
}

inline double scale_of(u32 word) {
    u64 byte = word & 255;
    return byte == 255 ? __builtin_nan("") : bit_cast<double>((byte + 1023 - 127) << 52);
}

// The k of a group's element i. Only the block-scaled instruction lets this be seen.
template <typename Element, int count, bool is_scaled>
int k_of(int group, int i) {
    return is_scaled && bits_of<Element> == 8 ? i / 16 * 64 + group * 16 + i % 16
                                              : group * count + i;
}

// `count` is the elements of a piece. Each `count` of k are summed, then scaled.
template <typename A, typename B, int count, bool is_scaled>
void compute(const kgen_cpu_wave &wave) {
    using Row = float __attribute__((ext_vector_type(lines)));
    auto of_lane = [&](int lane) { return reinterpret_cast<Operands *>(wave.values[lane]); };
    float a[a_lines][4 * count];
    Row b[4 * count], products[a_lines][4];
    double a_scales[lines][4], b_scales[lines][4];
    for (int lane = 0; lane < wave_size; lane++) {
        const Operands &own = *of_lane(lane);
        int l = line(lane), g = group(lane);
        for (int i = 0; i < count; i++) {
            for (int p = 0; p < a_pieces; p++)
                a[l + p * lines][k_of<A, count, is_scaled>(g, i)] =
                    value_of<A>(own.a, p * count + i);
            reinterpret_cast<float *>(b + k_of<B, count, is_scaled>(g, i))[l] =
                value_of<B>(own.b, i);
        }
        a_scales[l][g] = scale_of(own.a_scale);
        b_scales[l][g] = scale_of(own.b_scale);
    }
    for (int l = 0; l < a_lines; l++)
        for (int block = 0; block < 4; block++) {
            Row sum = 0;
            for (int k = block * count; k < (block + 1) * count; k++)
                sum += a[l][k] * b[k];
            products[l][block] = sum;
        }
    for (int lane = 0; lane < wave_size; lane++) {
        Operands &own = *of_lane(lane);
        for (int i = 0; i < 4; i++) {
            int row = a_line(i, lane), column = b_line(i, lane);
            double sum = own.sums->items[i];
            for (int block = 0; block < 4; block++)
                sum += reinterpret_cast<const float *>(&products[row][block])[column] *
                       (is_scaled ? a_scales[row][block] * b_scales[column][block] : 1);
            own.sums->items[i] = float(sum);
        }
        own.is_done = true;
    }
}

template <typename A, typename B, int count, bool is_scaled>
__noinline__ void execute(Operands own, cpu::Place place) {
    const kgen_cpu_wave &wave = meet_whole_wave(&own, place);
    if (!own.is_done)
        compute<A, B, count, is_scaled>(wave);
}

} // namespace model

template <typename A, typename B = A, int words>
void multiply(Sums &sums, const Piece<words> (&a)[a_pieces], const Piece<words> &b,
              cpu::Place place = KGEN_CALLER) {
    static_assert(words % 2 == 0 && bits_of<A> == bits_of<B> && bits_of<A> >= 8,
                  "no matrix instruction takes these pieces");
    model::execute<A, B, words * 32 / bits_of<A>, false>({&sums, a[0].items, b.items}, place);
}

template <typename A, typename B = A>
void multiply_scaled(Sums &sums, const ScaledPiece<A> &a, u32 a_scale, const ScaledPiece<B> &b,
                     u32 b_scale, cpu::Place place = KGEN_CALLER) {
    static_assert(wave_size == 64 && bits_of<A> <= 8, "the block-scaled instruction is gfx950's");
    model::execute<A, B, 32, true>({&sums, a.items, b.items, a_scale, b_scale}, place);
}

__noinline__ inline Piece<4> load_pieces(const Piece<4> *chunk, cpu::Place place = KGEN_CALLER) {
    if (!is_aligned<Piece<4>>(chunk))
        __trap(place);
    const kgen_cpu_wave &wave = model::meet_whole_wave(chunk, place);
    Piece<4> words;
    int l = line(), g = group();
    for (int i = 0; i < 4; i++)
        words.items[i] = reinterpret_cast<const u32 *>(wave.values[8 * i + l])[g];
    return words;
}

} // namespace kgen::matrix
