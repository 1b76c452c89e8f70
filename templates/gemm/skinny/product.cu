// The path for small m: b's rows are the weights of kgen/skinny.cuh, and a's are its tokens.
#include "job.cuh"

using namespace gemm;

KGEN_KERNEL gemm_skinny(const u8 *a, const u8 *b, const u8 *a_scale, const u8 *b_scale,
                        const float *a_factor, const float *b_factor, const float *bias, DTYPE_T *c,
                        float *partials, u32 m, u32 n, u32 k, u32 split,
                        [[maybe_unused]] u32 ahead) {
    Job job({a, a_scale, m, k}, {b, b_scale, n, k}, split, Tile::depth);
#if SKINNY_USES_RINGS
    skinny::Rings<Tile, CopiedOperands, STAGES, SKINNY_CREW_WAVES> rings(job.tile);
    static_assert(rings.bytes <= SKINNY_SHARED_BYTES, "the manifest sets aside too little");
    job.prefetch_rounds(ahead);
    auto main_loop = [&] { rings.sum(job.tile, {job.slices}); };
#else
    auto main_loop = [&] {
        skinny::sum_from_registers<STAGES>(job.tile, LoadedOperands{job.slices});
    };
#endif
    job.run(a_factor, b_factor, bias, c, partials, main_loop);
}
