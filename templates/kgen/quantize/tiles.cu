// Either result or both, from one read of x through shared memory.
#include "kgen/quantize/start.cuh"
#include "kgen/quantize/tile_scales.cuh"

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

// Where a tile holds whole lines of qt, they are neighbours in memory. If they are ragged, they are
// put together here, and go out in chunks.
struct ShortLines {
    alignas(16) u8 bytes[TILE_COLS * TILE_ROWS / codes_in_byte];

    __device__ Layout<false> layout(u32 length) { return {bytes, nullptr, TILE_COLS, length}; }

    __device__ void store(const TiledResult<colwise> &result, u32 first_line) const {
        u32 count = min(result.lines - first_line, u32(TILE_COLS)) * result.line_bytes();
        u8 *to = result.code_address(first_line, 0);
        u32 chunks = is_aligned<Chunk>(to) ? count / sizeof(Chunk) : 0;
        // NOLINTBEGIN(clang-analyzer-security.ArrayBound): a line has at most TILE_ROWS codes
#pragma unroll 1
        for (u32 i = threadIdx.x; i < chunks; i += BLOCK)
            reinterpret_cast<Chunk *>(to)[i] = reinterpret_cast<const Chunk *>(bytes)[i];
#pragma unroll 1
        for (u32 i = chunks * sizeof(Chunk) + threadIdx.x; i < count; i += BLOCK)
            to[i] = bytes[i];
        // NOLINTEND(clang-analyzer-security.ArrayBound)
    }
};

struct Shared {
    DTYPE_T tile[TILE_ROWS * TILE_COLS];
    TileScales<TILE_ROWS, TILE_COLS> of_rows;
    TileScales<TILE_COLS, TILE_ROWS> of_columns;
    ShortLines short_lines; // has room only if it is used
};

static_assert(sizeof(Shared) - (HAS_SHORT_LINES ? 0 : sizeof(ShortLines)) <= TILE_SHARED_BYTES);

KGEN_KERNEL quantize_tiles(const DTYPE_T *x, const float *scale, const u64 *rng, u8 *q, u8 *q_scale,
                           float *q_factor, u8 *qt, u8 *qt_scale, float *qt_factor, float *amax,
                           const float *qt_amax, int rows, int cols) {
    __shared__ Squares squares;
    Shared &shared = dynamic_shared<Shared>();
    TiledResult<rowwise> along = {{q, q_scale, u32(rows), u32(cols)}};
    TiledResult<colwise> down = {{qt, qt_scale, u32(cols), u32(rows)}};
    Tile tile(block_in_order(), cols);
    if (may_start_early())
        tile.prefetch_from(x, rows, cols);
    if (BLOCK_2D)
        squares.clear();
    wait_for_previous_kernel();
    let_next_kernel_start();

    tile.start_loading(x, rows, cols);
    if constexpr (ROWWISE) {
        prefetch_scales<TILE_ROWS>(along, tile.top, tile.left);
        start(along, scale, amax, rng, q_factor);
    }
    if constexpr (COLWISE) {
        prefetch_scales<TILE_COLS>(down, tile.left, tile.top);
        start(down, scale, HADAMARD ? qt_amax : amax, rng, qt_factor);
    }
    tile.finish_loading();
    if (BLOCK_2D)
        squares.measure();

    u32 largest = 0;
    if constexpr (COLWISE)
        tile.for_each_in_columns([&](Tile::Run run, u32 row, u32 column) {
            if (is_delayed)
                largest = max(largest, amax_bits(run));
            auto made = down.quantize(run, tile.left + column, tile.top + row,
                                      squares.under_run<colwise>(row, column).items);
            if constexpr (HAS_SHORT_LINES)
                shared.short_lines.layout(rows).put_codes(made.codes, column, tile.top + row);
            else
                down.put_codes(made.codes, tile.left + column, tile.top + row);
            shared.of_columns.put(down, made.scales, tile.left, tile.top, column, row);
        });
    if constexpr (ROWWISE)
        tile.for_each_in_rows([&](Tile::Run run, u32 row, u32 column) {
            auto made = along.quantize(run, tile.top + row, tile.left + column,
                                       squares.under_run<rowwise>(row, column).items);
            along.put_codes(made.codes, tile.top + row, tile.left + column);
            shared.of_rows.put(along, made.scales, tile.top, tile.left, row, column);
        });

    if (gathers_scales || HAS_SHORT_LINES)
        __syncthreads();
    if (gathers_scales && ROWWISE)
        shared.of_rows.store(along, tile.top, tile.left);
    if (gathers_scales && COLWISE)
        shared.of_columns.store(down, tile.left, tile.top);
    if (HAS_SHORT_LINES && tile.top == 0)
        shared.short_lines.store(down, tile.left);
    if constexpr (is_delayed)
        raise_amax(amax, largest);
}
