// The row-wise result alone, straight from registers.
#include "kgen/memory.cuh"
#include "kgen/quantize/start.cuh"

using namespace kgen;
using namespace kgen::quantize;

// Where rows are whole blocks and nothing is shuffled, x is passed as rows of 32, and finding a
// run's row takes no division.
KGEN_KERNEL quantize_rows(const DTYPE_T *x, const float *scale, const u64 *rng, u8 *q, u8 *q_scale,
                          float *q_factor, float *amax, int lines, int line_length) {
    constexpr u32 unit = VECTOR > block_size ? VECTOR : block_size;
    u32 length = IS_FLAT ? 32 : line_length, in_line = (length + unit - 1) / unit * (unit / VECTOR);
    u64 first = u64(block_in_order()) * (BLOCK * LOADS);
    u32 first_line = u32(first / in_line), skipped = u32(first) - first_line * in_line;
    auto line_of = [&](u32 i) {
        return first_line + (skipped + i * BLOCK + threadIdx.x % BLOCK) / in_line;
    };
    auto place_of = [&](u32 i) {
        return (skipped + i * BLOCK + threadIdx.x % BLOCK) % in_line * VECTOR;
    };
    auto address_of = [&](u32 i) { return x + (u64(line_of(i)) * length + place_of(i)); };
    auto left_of = [&](u32 i) { return line_of(i) < u32(lines) ? int(length - place_of(i)) : 0; };
    prefetch_runs<LOADS, VECTOR * sizeof(DTYPE_T)>(address_of, left_of);
    wait_for_previous_kernel();
    let_next_kernel_start();

    Packed<DTYPE_T, VECTOR> runs[LOADS];
    load_runs(runs, address_of, left_of);
    Result<rowwise> result = {{q, q_scale, u32(lines), length}};
    start(result, scale, amax, rng, q_factor);

    u32 largest = 0;
#pragma unroll
    for (u32 i = 0; i < LOADS; i++) {
        if (is_delayed)
            largest = max(largest, amax_bits(runs[i]));
        result.put(runs[i], line_of(i), place_of(i));
    }
    if constexpr (is_delayed)
        raise_amax(amax, largest);
}
