#include "kgen/narrow.cuh"

using namespace kgen;

KGEN_KERNEL convert(const Packed<DTYPE_T, 8> *x, Codes<E4M3, 8> *fp8, Codes<E2M1, 8> *fp4,
                    int exponent) {
    u32 i = blockIdx.x, count = gridDim.x;
    auto wide = floats_from<8>([&](int j) { return x[i][j]; });
    fp8[i] = encode_fp8<E4M3>(wide);
    fp8[count + i] = encode_fp8<E5M2>(wide);
    fp8[2 * count + i] = encode_fp8<E4M3Fnuz>(wide);
    fp8[3 * count + i] = encode_fp8<E5M2Fnuz>(wide);
    fp4[i] = encode_fp4(x[i], exponent);
}
