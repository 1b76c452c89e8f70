// Readies the results for the atomic maxima that follow.
using namespace kgen;

KGEN_KERNEL qk_max_logit_start(float *max_logit, int heads) {
    u32 head = blockIdx.x * KGEN_THREADS + threadIdx.x;
    wait_for_previous_kernel();
    let_next_kernel_start();
    if (head < u32(heads))
        max_logit[head] = ACCUMULATE ? canonical(max_logit[head]) : -infinity();
}
