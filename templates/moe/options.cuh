// What the options mean, for every path.
#pragma once

#include "kgen/memory.cuh"

namespace moe {

using namespace kgen;

using Element = DTYPE_T;

constexpr bool is_float = WEIGHT_TYPE == WEIGHT_TYPE_FLOAT;
constexpr bool is_fp8 = WEIGHT_TYPE == WEIGHT_TYPE_FP8;
constexpr bool is_integer = !is_float && !is_fp8;

constexpr int code_bits = is_float                          ? 8 * sizeof(Element)
                          : WEIGHT_TYPE == WEIGHT_TYPE_INT4 ? 4
                          : WEIGHT_TYPE == WEIGHT_TYPE_INT2 ? 2
                                                            : 8;
constexpr u32 block_size = BLOCK_SIZE;

using Scale = Either<is_fp8, float, Element>;

} // namespace moe
