// The data sets of part.yaml. Padding is all ones in every set.
#include "plain.cuh"

using namespace gemm;

template <typename Element>
constexpr float largest = Element::largest;
template <>
constexpr float largest<bf16> = 0x1p127f;

// Rounds to nearest, and saturates.
template <typename Element>
__device__ inline u32 code_of(float x) {
    if constexpr (is_same<Element, bf16>) {
        return from_float<bf16>(x).bits;
    } else {
        u32 byte = narrow::fp8_in_software<Element>(x);
        return Element::bits == 4 ? (byte & 7) | byte >> 7 << 3 : byte;
    }
}

// A NaN of either sign, or an infinity, where the type has them.
template <typename Element>
__device__ inline u32 special_code(u32 draw) {
    if constexpr (is_same<Element, bf16>)
        return (draw & 0x8000) | (draw & 1 ? 0x7f80 : 0x7f81);
    else if constexpr (is_same<Element, E5M2>)
        return (draw & 0x80) | (draw & 1 ? 0x7c : 0x7d + draw / 256 % 3);
    else
        return (draw & 0x80) | Element::nan;
}

struct Block {
    float elements[block_size]; // before rounding
    u32 scale;
};

template <typename Operand>
struct Maker {
    using Element = typename Operand::Element;
    static constexpr float amax = 3.5f; // of `normal`

    Operand x;
    bool is_b;
    int data;
    u64 seed;

    // Each use has its own stream, and so has each operand unless it is `shared`.
    enum Use { values, row_size, block_size_draw, signs, shared_signs, shared_powers, specials };
    __device__ u64 draw(Use use, u64 index) const {
        bool is_shared = use == shared_signs || use == shared_powers;
        return random_bits(seed * 16 + use * 2 + (is_b && !is_shared), index);
    }

    // Close to normal, and far cheaper: the sum of four random bytes.
    __device__ static float normal(u32 bytes) {
        u32 pairs = (bytes & 0x00ff00ff) + (bytes >> 8 & 0x00ff00ff);
        return float(int((pairs + (pairs >> 16)) & 0xffff) - 510) * (1 / 147.8f);
    }

    __device__ float factor() const {
        if (data == DATA_EXACT || data == DATA_EXTREME)
            return (is_b ? 1.25f : 1) * (data == DATA_EXACT ? 1 : is_b ? 0x1p-125f : 0x1p125f);
        return amax / (largest<Element> * (is_nvfp4 ? E4M3::largest : 1));
    }

    // Normal values, scaled as `quantize` would.
    __device__ __forceinline__ Block random_block(i64 row, i64 block) const {
        i64 index = row * x.blocks() + block;
        int power = 0;
        if (data == DATA_VARIED)
            power = (has_factors ? 0 : 14) -
                    int(u32(draw(row_size, row)) % (has_factors ? 8 : 24)) -
                    int(draw(block_size_draw, index) % 8);
        Block made;
        float size = power_of_two(power), peak = 0;
#pragma unroll
        for (int i = 0; i < block_size; i++) {
            u64 bits = draw(values, index * (block_size / 2) + i / 2);
            made.elements[i] = normal(u32(bits >> i % 2 * 32)) * size;
            peak = fabsf(made.elements[i]) > peak ? fabsf(made.elements[i]) : peak;
        }
        float unit = has_factors ? factor() : 1, least_scale = peak / (unit * largest<Element>);
        made.scale =
            is_nvfp4
                ? code_of<E4M3>(least_scale)
                : (bit_cast<u32>(least_scale) + (element_bits == 4 ? 0x5fffff : 0x7fffff)) >> 23;
        if (is_nvfp4 && data == DATA_VARIED && index % 5 == 0)
            made.scale |= 0x80;
        float step = unit * (has_scales ? value_of_scale(made.scale) : 1);
        float gain = step == 0 ? 1 : 1 / step;
#pragma unroll
        for (float &element : made.elements)
            element *= gain;
        return made;
    }

    // Most of a row has one magnitude. Those from `offset` on repeat the first ones, negated in
    // b, so only the middle of a row counts and one product shows in 8 bits of result. The offset
    // is odd, so that a fault which recurs along k does not cancel. Every eighth row of both
    // operands starts with the same signs: their partial sums outgrow a narrow accumulator.
    __device__ __forceinline__ Block exact_block(i64 row, i64 block) const {
        constexpr int widest = is_mx ? 126 : is_nvfp4 ? 8 : element_bits == 16 ? 100 : 0;
        u32 size = row % 8 ? u32(draw(row_size, row)) : 3;
        u32 pick = u32(draw(shared_powers, block)) % 8;
        float magnitude = 1 + (is_b ? size % 2 * 0.5f : size % 4 * 0.25f);
        int power = pick == 0 ? widest : pick == 1 ? -widest : (int(pick) - 4) * widest / 4;
        power = data == DATA_EXTREME ? (is_b ? -power : power) : row % 16 == 13 ? 7 : 0;

        Block made;
        made.scale = is_nvfp4 ? code_of<E4M3>(power_of_two(power - 1)) : 126 + power;
        float unit = has_scales ? 2 : power_of_two(power);
        u32 offset = u32(x.k / 2 + 32) | 1;
        u32 shared_length = row % 8 == 0 && offset < x.k ? min(u32(x.k) - offset, 1u << 16) : 0;
        u64 bits = 0;
        for (int i = 0; i < block_size; i++) {
            u32 at = u32(block * block_size + i), t = at < offset ? at : at - offset;
            if (i == 0 || t % 64 == 0 || t == shared_length)
                bits = t < shared_length ? draw(shared_signs, t / 64)
                                         : draw(signs, row << 32 | t / 64);
            u32 sign = u32(bits >> t % 64) ^ (is_b && at >= offset);
            float element =
                t % 37 ? unit * magnitude : unit; // so that no run sums to a round number
            made.elements[i] = bit_cast<float>(bit_cast<u32>(element) | sign << 31);
        }
        return made;
    }

    __device__ __forceinline__ void store(const Block &made, i64 row, i64 block) const {
        u8 *bytes = x.codes_of(row, block);
        int length = x.length_of(block);
        for (int i = 0; i < length; i += element_bits == 4 ? 2 : 1) {
            u32 code = code_of<Element>(made.elements[i]);
            if (element_bits == 16)
                reinterpret_cast<u16 *>(bytes)[i] = u16(code);
            else if (element_bits == 8)
                bytes[i] = u8(code);
            else
                bytes[i / 2] =
                    u8(code | (i + 1 < length ? code_of<Element>(made.elements[i + 1]) : 15) << 4);
        }
        if (has_scales)
            x.scale_of(row, block) = u8(made.scale);
    }

    // Often at an end of the row, from where it could leak into the neighbour.
    __device__ void plant_special(i64 row, i64 block) const {
        u64 bits = draw(specials, row);
        u32 where = u32(bits >> 32), k = u32(x.k);
        u32 t = where % 4 == 0 ? 0 : where % 4 == 1 ? k - 1 : where / 4 % k;
        if (t / block_size != block)
            return;
        u8 *bytes = x.codes_of(row, block);
        if (element_bits == 4 || (has_scales && bits & 2))
            x.scale_of(row, block) = is_nvfp4 ? u8(special_code<E4M3>(u32(bits))) : 255;
        else if (element_bits == 16)
            reinterpret_cast<u16 *>(bytes)[t % block_size] = u16(special_code<Element>(u32(bits)));
        else
            bytes[t % block_size] = u8(special_code<Element>(u32(bits)));
    }

    __device__ void make(float *its_factor) const {
        if (has_factors && blockIdx.x == 0 && threadIdx.x == 0)
            *its_factor = factor();
        for_each_in_grid(x.padded_rows() * x.padded_blocks(), [&](i64 i) {
            i64 row = i / x.padded_blocks(), block = i % x.padded_blocks();
            if (row >= x.rows || block >= x.blocks()) {
                x.scale_of(row, block) = 255;
                return;
            }
            bool is_random = data == DATA_RANDN || data == DATA_VARIED;
            store(is_random ? random_block(row, block) : exact_block(row, block), row, block);
            if (data == DATA_VARIED && row % 7 == 1)
                plant_special(row, block);
        });
    }
};

KGEN_KERNEL gemm_generate(u8 *a, u8 *b, u8 *a_scale, u8 *b_scale, float *a_factor, float *b_factor,
                          float *bias, int m, int n, int k, int data, i64 seed) {
    Maker<PlainA>{{a, a_scale, m, k}, false, data, u64(seed)}.make(a_factor);
    Maker<PlainB>{{b, b_scale, n, k}, true, data, u64(seed)}.make(b_factor);
    for_each_in_grid(BIAS ? n : 0, [&](i64 col) {
        bias[col] = float(int(random_bits(~seed, col) % 4096) - 2048) / 512;
    });
}
