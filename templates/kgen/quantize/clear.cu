// Blocks raise an amax with atomics, so it must start at zero.
using namespace kgen;

KGEN_KERNEL quantize_clear(float *amax, float *qt_amax) {
    let_next_kernel_start();
    wait_for_previous_kernel();
    *amax = 0;
    *qt_amax = 0;
}
