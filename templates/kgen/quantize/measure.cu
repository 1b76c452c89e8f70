// The first read of the formats that scale by the tensor's amax.
#include "kgen/memory.cuh"
#include "kgen/quantize/result.cuh"

using namespace kgen;
using namespace kgen::quantize;

KGEN_KERNEL quantize_measure(const DTYPE_T *x, float *amax, i64 count) {
    constexpr int in_chunk = sizeof(Chunk) / sizeof(DTYPE_T);
    constexpr int in_block = KGEN_THREADS * MEASURE_LOADS * in_chunk;
    i64 first = i64(blockIdx.x) * in_block;
    int here = int(min(count - first, i64(in_block)));
    auto place_of = [](int i) { return (i * KGEN_THREADS + int(threadIdx.x)) * in_chunk; };
    auto address_of = [&](int i) { return x + first + place_of(i); };
    auto left_of = [&](int i) { return here - place_of(i); };
    prefetch_runs<MEASURE_LOADS, sizeof(Chunk)>(address_of, left_of);
    wait_for_previous_kernel();
    let_next_kernel_start();

    Packed<DTYPE_T, in_chunk> runs[MEASURE_LOADS];
    load_runs(runs, address_of, left_of);
    u32 largest = 0;
#pragma unroll
    for (auto &run : runs)
        largest = max(largest, amax_bits(run));
    raise_amax(amax, largest);
}
