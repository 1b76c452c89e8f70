using namespace kgen;

#if KIND == KIND_SYNTAX
#error this variant does not compile
#endif

KGEN_KERNEL copy(const float *x, float *y, i64 n) {
    i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    float value = i < n ? x[i] : 0;
#if KIND == KIND_SPILLS
    float kept[200];
    kept[i % 200] = value;
    value = kept[opaque(u32(i % 200))];
#elif KIND == KIND_TOO_BIG
    __shared__ volatile float passed[10000];
    passed[threadIdx.x] = value;
    value = passed[threadIdx.x];
#elif KIND == KIND_WRONG_IN_WIDE_WAVES
    value = wave_read(value, int(threadIdx.x % 32));
#elif KIND == KIND_WRONG_PAST_ONE_BLOCK
    value = x[threadIdx.x % n];
#elif KIND == KIND_PART_OF_A_WAVE
    if (i < n)
        value = wave_sum(0) ? 0 : value;
#elif KIND == KIND_GPU_ONLY
    __builtin_amdgcn_s_sleep(1);
#endif
    if (i < n - SHORTFALL)
        y[i] = value;
}

KGEN_KERNEL copy_slowly(const float *x, float *y, i64 n) {
    for (i64 i = 0; i < n; i++)
        y[i] = x[i];
}
