// The path for small m: the rows of b are the weights of kgen/skinny.cuh, and those of a its tokens.
#define KGEN_SKINNY_CLUSTER (SKINNY_CLUSTER_SIZE > 1)
#include "result.cuh"
#include "skinny_slices.cuh"

using namespace gemm;

struct Operands {
    using WeightSlice = Slice;
    using TokenSlice = Slice;

    A a;
    B b;
    u32 first_row, first_col, granule;

    __device__ bool is_inside(u32 unit, u32 count) const {
        return has_whole_rows && first_col + TILE_N <= b.rows &&
               (unit + count) * unit_chunks <= b.chunks() && can_load_scales(a) && can_load_scales(b);
    }

    template <bool is_inside>
    __device__ __forceinline__ Slice load_weights(u32 row, u32 unit) const {
        return load_slice<is_inside>(b, first_col + row, unit);
    }

    // Sums for the rows past m are dropped, so any row does for them.
    template <bool is_inside>
    __device__ __forceinline__ Slice load_tokens(u32 row, u32 unit) const {
        return load_slice<is_inside>(a, min(first_row + row, a.rows - 1), unit);
    }

    // Every tile reads the same a, so a few fetch it for all.
    template <int count>
    __device__ __forceinline__ void prefetch(u32 unit) const {
        prefetch_units<TILE_N, count>(b, first_col, unit, granule);
        if (first_col % (32 * TILE_N) == 0)
            prefetch_units<TILE_M, count>(a, first_row, unit, granule);
    }

    template <typename Sums, typename Weights, typename Tokens>
    __device__ __forceinline__ void multiply(Sums &sums, const Weights &weights,
                                             const Tokens &tokens) const {
        multiply_slices(sums, weights, tokens);
    }
};

KGEN_KERNEL gemm_skinny(const u8 *a, const u8 *b, const u8 *a_scale, const u8 *b_scale,
                        const float *a_factor, const float *b_factor, const float *bias, DTYPE_T *c,
                        float *partials, u32 m, u32 n, u32 k, u32 split, u32 ahead, u32 early, u32 granule) {
    u32 part = blockIdx.x % split, row = blockIdx.y * TILE_M, col = blockIdx.x / split * TILE_N;
    Operands operands = {{a, a_scale, m, k}, {b, b_scale, n, k}, row, col, granule};
    skinny::Tile<Operands, TILE_M, TILE_N, SKINNY_WAVE_ROWS, TILE_K / unit_elements, STAGES> tile(
        operands, (k + unit_elements - 1) / unit_elements, part, split);
    tile.prefetch_rounds(ahead);
    if (BIAS && threadIdx.x * 32 < min(n - col, u32(TILE_N)))
        prefetch(bias + col + threadIdx.x * 32);
    wait_for_previous_kernel();

    // Loaded now and used at the end, so that nothing waits for them.
    float factors[2] = {has_factors ? *a_factor : 1, has_factors ? *b_factor : 1};
    tile.accumulate(ahead, early);
    Result result(c, factors, factors + 1, bias, m, n);
    tile.finish<SKINNY_CLUSTER_SIZE>(m - row, [&](u32 i, u32 j, float sum) {
        if (USES_PARTIALS)
            Partial(partials, part, m, n).put(row + i, col + j, sum * sum_gain);
        else
            result.put(row + i, col + j, sum * sum_gain);
    });
}
