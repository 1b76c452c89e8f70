// The second product, from tiles of a few rows of h to the same rows of results.
#include "share.cuh"

using namespace moe;

struct Second {
    static constexpr u32 n = FEW_HIDDEN, k = FEW_INTER;

    Weights all;
    Element *results;

    template <typename Product>
    __device__ __forceinline__ void start(Product &product, u32 expert, u32 first_line) const {
        product.start(n - first_line,
                      [&](u32 r) { return few::Line<k>(all, expert, first_line + r); });
    }

    __device__ __forceinline__ void put(u32, u32 row, u32 line,
                                        const Packed<float, 4> &sums) const {
        using Run = Vector<u32, sizeof(Element)>;
        if (line < n)
            *reinterpret_cast<Run *>(results + u64(row) * n + line) =
                bit_cast<Run>(rounded<Element>(sums));
    }
};

// fc1 lets this start only after its own wait, so all but h is ready.
KGEN_KERNEL moe_skinny_fc2(const Element *h, const void *fc2_weight, const Scale *fc2_scale,
                           const u8 *fc2_zero_point, const RowTile *tiles, const u32 *tile_count,
                           Element *results) {
    Weights all = {static_cast<const u8 *>(fc2_weight), fc2_scale, fc2_zero_point, Second::n,
                   Second::k};
    few::multiply_share<FC2_TILE_N, FC2_STAGES, FC2_STAGED>(
        Second{all, results}, tiles, tile_count, [&](u32 row) { return h + u64(row) * Second::k; });
}
