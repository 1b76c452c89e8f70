// The first read of nvfp4 with hadamard, where qt is scaled by the amax of transformed columns.
#include "kgen/quantize/result.cuh"
#include "kgen/quantize/tile.cuh"

using namespace kgen;
using namespace kgen::quantize;

KGEN_KERNEL quantize_measure_tiles(const bf16 *x, float *amax, float *qt_amax, int rows, int cols) {
    Tile tile(blockIdx.x, cols);
    if (may_start_early())
        tile.prefetch_from(x, rows, cols);
    wait_for_previous_kernel();
    let_next_kernel_start();
    tile.start_loading(x, rows, cols);
    tile.finish_loading();

    u32 largest = 0, largest_transformed = 0;
    tile.for_each_in_columns([&](Tile::Run run, u32 /*row*/, u32 /*column*/) {
        largest = max(largest, amax_bits(run));
        largest_transformed = max(largest_transformed, amax_bits(nvfp4_hadamard(run)));
    });
    raise_amax<0>(amax, largest);
    raise_amax<1>(qt_amax, largest_transformed);
}
