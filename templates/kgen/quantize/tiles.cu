// Either result or both, from one read of x through shared memory.
#include "kgen/quantize/start.cuh"
#include "kgen/quantize/tile.cuh"

using namespace kgen;
using namespace kgen::quantize;

// The peak_bits of each square of 16 by 16, for block_2d.
struct Squares {
    static constexpr int in_run = VECTOR / 16;
    u32 peaks[TILE_ROWS / 16][TILE_COLS / 16];

    __device__ void clear() {
        for (u32 i = threadIdx.x; i < sizeof peaks / sizeof(u32); i += BLOCK)
            peaks[i / (TILE_COLS / 16)][i % (TILE_COLS / 16)] = 0;
    }

    __device__ void measure() {
        Tile::for_each_in_columns([&](Tile::Run run, u32 row, u32 column) {
#pragma unroll
            for (int i = 0; i < in_run; i++)
                atomicMax(&peaks[row / 16 + i][column / 16], peak_bits(run.part<16>(i)));
        });
        __syncthreads();
    }

    template <Direction direction>
    __device__ Vector<u32, in_run> under_run(u32 row, u32 column) const {
        Vector<u32, in_run> found = {};
#pragma unroll
        for (int i = 0; BLOCK_2D && i < in_run; i++)
            found.items[i] = direction == rowwise ? peaks[row / 16][column / 16 + i]
                                                  : peaks[row / 16 + i][column / 16];
        return found;
    }
};

KGEN_KERNEL quantize_tiles(const DTYPE_T *x, const float *scale, const u64 *rng, u8 *q, u8 *q_scale,
                           float *q_factor, u8 *qt, u8 *qt_scale, float *qt_factor, float *amax,
                           const float *qt_amax, int rows, int cols) {
    __shared__ Squares squares;
    Tile tile(block_in_order(), cols);
    if (BLOCK_2D)
        squares.clear();
    wait_for_previous_kernel();
    let_next_kernel_start();
    tile.start_loading(x, rows, cols);

    Result<rowwise> along = {{q, q_scale, u32(rows), u32(cols)}};
    Result<colwise> down = {{qt, qt_scale, u32(cols), u32(rows)}};
    if (ROWWISE)
        start(along, scale, amax, rng, q_factor);
    if (COLWISE)
        start(down, scale, HADAMARD ? qt_amax : amax, rng, qt_factor);
    tile.finish_loading();
    if (BLOCK_2D)
        squares.measure();

    u32 largest = 0;
    if constexpr (COLWISE)
        tile.for_each_in_columns([&](Tile::Run run, u32 row, u32 column) {
            if (is_delayed)
                largest = max(largest, amax_bits(run));
            down.put(run, tile.left + column, tile.top + row,
                     squares.under_run<colwise>(row, column).items);
        });
    if constexpr (ROWWISE)
        tile.for_each_in_rows([&](Tile::Run run, u32 row, u32 column) {
            along.put(run, tile.top + row, tile.left + column,
                      squares.under_run<rowwise>(row, column).items);
        });
    if constexpr (is_delayed)
        raise_amax(amax, largest);
}
