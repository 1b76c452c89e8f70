// A scalar stand-in for the tiled path.
#include "result.cuh"

using namespace gemm;

template <typename Element>
__device__ inline float value_of(u32 code) {
    float nan = bit_cast<float>(0x7fc00000);
    if constexpr (is_same<Element, bf16>)
        return bit_cast<float>(code << 16);
    else if constexpr (is_same<Element, E5M2>)
        return to_float(bit_cast<f16>(u16(code << 8)));
    else if (Element::bits == 8 && (Element::is_fnuz ? code : code & 0x7f) == Element::nan)
        return nan;
    else
        return decode<Element>(code);
}

template <typename Operand>
__device__ inline float element(Operand x, u32 row, u32 t) {
    u32 bit = t % chunk_elements * element_bits;
    u32 word = x.load_chunk(row, t / chunk_elements).items[bit / 32];
    float value = value_of<typename Operand::Element>(word >> bit % 32 & ((1 << element_bits) - 1));
    u32 scale = x.load_scale(row, t / block_size);
    if (is_mx)
        return value * bit_cast<float>(scale == 255 ? 0x7fc00000 : scale ? scale << 23 : 1 << 22);
    return is_nvfp4 ? value * value_of<E4M3>(scale) : value;
}

KGEN_KERNEL gemm_tiled(const u8 *a, const u8 *b, const u8 *a_scale, const u8 *b_scale,
                       const float *a_factor, const float *b_factor, const float *bias, DTYPE_T *c,
                       float *partials, u32 m, u32 n, u32 k) {
    wait_for_previous_kernel();
    A left = {a, a_scale, m, k};
    B right = {b, b_scale, n, k};
    for (u64 i = blockIdx.x * 64 + threadIdx.x; i < u64(m) * n; i += gridDim.x * 64) {
        float sum = 0;
        for (u32 t = blockIdx.y; t < k; t += gridDim.y)
            sum += element(left, i / n, t) * element(right, i % n, t);
        if (USES_PARTIALS)
            Partial(partials, blockIdx.y, m, n).put(i / n, i % n, sum);
        else
            Result(c, a_factor, b_factor, bias, m, n).put(i / n, i % n, sum);
    }
}
