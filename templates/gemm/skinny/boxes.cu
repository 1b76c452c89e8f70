// The path for small m in a block format on sm_90, where the copy engine fills the stages.
#include "job.cuh"
#include "kgen/skinny/boxes.cuh"

using namespace gemm;

struct Maps {
    const TensorMap &codes, &scales;
};

template <typename Crew, int rows>
struct Boxes {
    skinny::Box<Crew, rows, unit_chunks * sizeof(Chunk)> codes;
    skinny::Box<Crew, rows, unit_blocks> scales;
    static constexpr int bytes = decltype(codes)::bytes + decltype(scales)::bytes;

    __device__ __forceinline__ void fill(hopper::Barrier landed, Maps maps, u32 row, u32 unit) {
        codes.fill(landed, maps.codes, row, unit);
        scales.fill(landed, maps.scales, row, unit);
    }
};

struct BoxedOperands : StagedSlices {
    Maps a_maps, b_maps;

    template <typename Crew>
    struct Stage {
        Boxes<Crew, Crew::rows> weights;
        Boxes<Crew, Crew::tokens> tokens;
        static constexpr int bytes = decltype(weights)::bytes + decltype(tokens)::bytes;
    };

    template <typename Crew>
    __device__ __forceinline__ void fill(Stage<Crew> &stage, hopper::Barrier landed,
                                         u32 unit) const {
        stage.weights.fill(landed, b_maps, first_col, unit);
        stage.tokens.fill(landed, a_maps, first_row, unit);
    }

    __device__ void prefetch_maps() const {
        if (threadIdx.x < 4) {
            Maps maps = threadIdx.x < 2 ? b_maps : a_maps;
            hopper::prefetch_map(threadIdx.x % 2 ? maps.scales : maps.codes);
        }
    }
};

KGEN_KERNEL gemm_skinny_boxes(const __grid_constant__ TensorMap a_codes,
                              const __grid_constant__ TensorMap a_scales,
                              const __grid_constant__ TensorMap b_codes,
                              const __grid_constant__ TensorMap b_scales, const u8 *a, const u8 *b,
                              const u8 *a_scale, const u8 *b_scale, const float *a_factor,
                              const float *b_factor, const float *bias, DTYPE_T *c, float *partials,
                              u32 m, u32 n, u32 k, u32 split, u32 ahead) {
    // A box starts at a multiple of 16 bytes, and ends within its part of k.
    Job job({a, a_scale, m, k}, {b, b_scale, n, k}, split, SKINNY_CREW_WAVES * Tile::depth);
    BoxedOperands operands = {job.slices, {a_codes, a_scales}, {b_codes, b_scales}};
    operands.prefetch_maps();
    skinny::Rings<Tile, BoxedOperands, STAGES, SKINNY_CREW_WAVES, skinny::BoxCopies> rings(
        job.tile);
    static_assert(rings.bytes <= SKINNY_SHARED_BYTES, "the manifest sets aside too little");
    job.prefetch_rounds(ahead);
    job.run(a_factor, b_factor, bias, c, partials, [&] { rings.sum(job.tile, operands); });
}
