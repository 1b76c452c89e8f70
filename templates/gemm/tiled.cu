// The path for every shape, format and target: a block makes one tile of c, or a part of its sums.
#include "result.cuh"
#include "tiled_operands.cuh"

using namespace gemm;
using namespace gemm::tiled;

using Sums = TileSums<TILE_M, TILE_N, TILED_WAVES_DOWN>;

struct Shared {
    SlabOf<A, TILE_M> a[STAGES];
    SlabOf<B, TILE_N> b[STAGES];
};

// `finisher(column)` gives what turns that column's sums into elements. It is asked once for all
// the rows, since a load of the bias cannot be moved past a store.
template <typename T, typename Finisher>
__device__ __forceinline__ void store(const Sums &sums, Matrix<T> to, u32 top, u32 left,
                                      Finisher finisher) {
    constexpr int N = TILED_STORES_CHUNKS ? sizeof(Chunk) / sizeof(T) : matrix::run;
    constexpr float gain = gain_of<AElement>() * gain_of<BElement>();
#pragma unroll
    for (int j = 0; j < Sums::runs<N>; j++) {
        u32 col = left + Sums::column<N>(j);
        auto finished = finisher(col, Packed<float, N>());
#pragma unroll
        for (int i = 0; i < Sums::rows; i++) {
            u32 row = top + Sums::row(i);
            Packed<float, N> run = sums.run<N>(i, j);
            run = floats_from<N>([&](int e) { return finished(run[e] * gain, e); });
            if constexpr (TILED_STORES_CHUNKS) {
                if (to.holds(row, col))
                    *reinterpret_cast<Chunk *>(to.address(row, col)) =
                        bit_cast<Chunk>(rounded<T>(run));
            } else {
#pragma unroll
                for (int e = 0; e < N; e++)
                    to.put(row, col + e, run[e]);
            }
        }
    }
}

KGEN_KERNEL gemm_tiled(const u8 *a, const u8 *b, const u8 *a_scale, const u8 *b_scale,
                       const float *a_factor, const float *b_factor, const float *bias, DTYPE_T *c,
                       float *partials, u32 m, u32 n, u32 k) {
    TilePlace tile = tile_of_block<ORDER, TILED_DIES>(blockIdx.x, (m + TILE_M - 1) / TILE_M,
                                                      (n + TILE_N - 1) / TILE_N);
    u32 top = tile.row * TILE_M, left = tile.column * TILE_N, steps = (k + TILE_K - 1) / TILE_K;
    u32 first = 0, end = steps;
    if (USES_PARTIALS) {
        first = blockIdx.y * steps / gridDim.y;
        end = (blockIdx.y + 1) * steps / gridDim.y;
    }
    Shared &shared = dynamic_shared<Shared>();
    auto from_a = loader_of(shared.a, A{a, a_scale, m, k}, top, end);
    auto from_b = loader_of(shared.b, B{b, b_scale, n, k}, left, end);
    wait_for_previous_kernel();
    let_next_kernel_start();

    Sums sums;
    sum_products<STAGES>(sums, from_a, from_b, first, end);
    if constexpr (USES_PARTIALS) {
        store<float>(sums, Partial(partials, blockIdx.y, m, n), top, left,
                     [](u32, auto) { return [](float sum, int) { return sum; }; });
    } else {
        Result result(c, a_factor, b_factor, bias, m, n);
        store(sums, result.c, top, left, [&](u32 col, auto biases) {
            biases = floats_from<biases.word_count>([&](int e) { return result.bias_of(col + e); });
            return [=](float sum, int e) { return result.finished(sum, biases[e]); };
        });
    }
}
