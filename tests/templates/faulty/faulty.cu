#if FLAW == FLAW_SYNTAX
#error this variant does not compile
#endif

__device__ void spin(volatile float *counter, float turns) {
    for (*counter = 0; *counter < turns; *counter = *counter + (FLAW != FLAW_HANG)) {
    }
}

KGEN_KERNEL faulty(float *x, float *y, float *total, float *scratch, int n) {
    // The last thread of the block writes last only if the threads run in order.
    if (FLAW == FLAW_RACE)
        scratch[1] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    spin(&scratch[2], FLAW == FLAW_NONE ? TURNS : 1);
    for (int i = 0; i < n; i++) {
        if (total[i] >= 10 || FLAW == FLAW_CRASH) // a second run on the same tensor
            __trap();
        if (FLAW != FLAW_UNWRITTEN || i != 1)
            y[i] = 2 * x[i];
        total[i] += FLAW == FLAW_IN_PLACE ? 11 : 10;
    }
    if (FLAW == FLAW_INEXACT || (FLAW == FLAW_ON_ZEROS && x[0] == 0) ||
        (FLAW == FLAW_ON_ODD_SIZES && n % 2) ||
        (FLAW == FLAW_ON_MISALIGNED && reinterpret_cast<size_t>(x) % 16) ||
        (FLAW == FLAW_TRUSTS_WORKSPACE && scratch[0] != 0) ||
        (FLAW == FLAW_RACE && scratch[1] != blockDim.x - 1))
        y[0] += 0.01f;
    if (FLAW == FLAW_GIVES_NAN)
        y[0] = kgen::bit_cast<float>(0x7fffffff);
    if (FLAW == FLAW_OVERRUN)
        y[n] = 0;
    if (FLAW == FLAW_LEAP)
        y[n + 5000] = 0;
    if (FLAW == FLAW_FAR)
        y[n + 1000000] = 0;
    if (FLAW == FLAW_WILD)
        y[1LL << 44] = 0;
    if (FLAW == FLAW_UNDERRUN)
        total[-1] = 0;
    if (FLAW == FLAW_WORKSPACE_OVERRUN)
        scratch[64] = 0;
    if (FLAW == FLAW_CHANGES_INPUT)
        x[n - 1] += 1;
}
