// What the options of kernel.yaml mean.
#pragma once

#include "kgen/narrow.cuh"

namespace gemm {

using namespace kgen;

constexpr bool is_nvfp4 = FORMAT == FORMAT_NVFP4;
constexpr bool is_mx = FORMAT == FORMAT_MXFP8 || FORMAT == FORMAT_MXFP4;
constexpr bool has_scales = is_mx || is_nvfp4, has_factors = FORMAT == FORMAT_FP8 || is_nvfp4;

#if FORMAT == FORMAT_BF16
using AElement = bf16;
#elif FORMAT == FORMAT_MXFP4 || FORMAT == FORMAT_NVFP4
using AElement = E2M1;
#elif A_ELEM == A_ELEM_E4M3
using AElement = E4M3;
#elif A_ELEM == A_ELEM_E5M2
using AElement = E5M2;
#elif A_ELEM == A_ELEM_E4M3FNUZ
using AElement = E4M3Fnuz;
#else
using AElement = E5M2Fnuz;
#endif

#if FORMAT != FORMAT_FP8 && FORMAT != FORMAT_MXFP8
using BElement = AElement;
#elif B_ELEM == B_ELEM_E4M3
using BElement = E4M3;
#elif B_ELEM == B_ELEM_E5M2
using BElement = E5M2;
#elif B_ELEM == B_ELEM_E4M3FNUZ
using BElement = E4M3Fnuz;
#else
using BElement = E5M2Fnuz;
#endif

constexpr int element_bits = is_same<AElement, bf16> ? 16 : is_same<AElement, E2M1> ? 4 : 8;

// Elements that share a scale. Formats with no scales take that of MX.
constexpr int block_size = is_nvfp4 ? 16 : 32;

// The scale byte that stands for 1.
constexpr u32 unit_scale = is_nvfp4 ? 0x38 : 127;

} // namespace gemm
