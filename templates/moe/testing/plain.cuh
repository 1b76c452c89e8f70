// The weights' layout, written out again so that the tests share no code with the paths.
#pragma once

#include "kgen/narrow/elements.cuh"
#include "kgen/testing.cuh"

namespace plain {

using namespace kgen;

using Element = DTYPE_T;

constexpr bool is_float = WEIGHT_TYPE == WEIGHT_TYPE_FLOAT, is_fp8 = WEIGHT_TYPE == WEIGHT_TYPE_FP8;
constexpr bool is_gated = ACTIVATION == ACTIVATION_SWIGLU;
constexpr int bits = WEIGHT_TYPE == WEIGHT_TYPE_INT4 ? 4 : WEIGHT_TYPE == WEIGHT_TYPE_INT2 ? 2 : 8;
constexpr int per_byte = 8 / bits, largest_code = (1 << bits) - 1;
constexpr int block = BLOCK_SIZE ? BLOCK_SIZE : 1 << 30;

using Scale = Either<is_fp8, float, Element>;
using Item = Either<is_float, Element, u8>;

// The weights of eight columns, which share a scale.
using Eight = Vector<Item, 8 / per_byte>;

__device__ inline i64 pieces(i64 length, i64 size) {
    return (length + size - 1) / size;
}

// All the experts' matrices of one product.
struct Matrices {
    Eight *weights;
    Scale *scales;
    u8 *zero_points;
    i64 n, k;

    __device__ Eight &eight(i64 expert, i64 row, i64 column) const {
        return weights[((expert * n + row) * k + column) / 8];
    }

    __device__ i64 scale_index(i64 expert, i64 row, i64 column) const {
        i64 line = is_fp8 ? expert * pieces(n, block) + row / block : expert * n + row;
        return line * pieces(k, block) + column / block;
    }

    // In codes, from the start of the tensor.
    __device__ i64 zero_point_index(i64 expert, i64 row, i64 column) const {
        i64 padded = BLOCK_SIZE ? pieces(k / block, per_byte) * per_byte : 1;
        return (expert * n + row) * padded + column / block;
    }

    __device__ static int code(const u8 *bytes, i64 index) {
        return bytes[index / per_byte] >> bits * (index % per_byte) & largest_code;
    }

    __device__ __forceinline__ Vector<float, 8> values(i64 expert, i64 row, i64 column) const {
        Eight items = eight(expert, row, column);
        float scale = is_float ? 1 : to_float(scales[scale_index(expert, row, column)]);
        int zero_point = zero_points ? code(zero_points, zero_point_index(expert, row, column))
                                     : 1 << (bits - 1);
        Vector<float, 8> values;
#pragma unroll
        for (int i = 0; i < 8; i++)
            values.items[i] = value(items.items, i, zero_point) * scale;
        return values;
    }

  private:
    __device__ static float value(const Element *items, int i, int) {
        return to_float(items[i]);
    }

    __device__ static float value(const u8 *bytes, int i, int zero_point) {
        if (!is_fp8)
            return float(code(bytes, i) - zero_point);
        return (bytes[i] & 0x7f) == E4M3::nan ? bit_cast<float>(0x7fffffff)
                                              : decode<E4M3>(bytes[i]);
    }
};

} // namespace plain
