// A grid of a fixed size deals out the tiles of the clipped groups alone. So it costs little when
// none is clipped, and one clipped group still gets the whole GPU. Each wave works out for itself
// which those are, with a group for each lane.
#include "factors.cuh"
#include "tile.cuh"

using Weight = DTYPE_T;

constexpr bool is_mla = KIND == KIND_MLA;

struct Matrix {
    Weight *weight;
    float *master;
};

// Elements that lie together and take one factor.
struct Run {
    Matrix matrix;
    i64 start, size;
    float factor;

    __device__ void scale_tile(i64 tile) const {
        i64 first = start + tile * tile_size;
        u32 count = u32(min(size - tile * tile_size, i64(tile_size)));
        Tile<Weight> weights(matrix.weight + first, count);
        Tile<float> masters(matrix.master ? matrix.master + first : nullptr,
                            matrix.master ? count : 0);
        weights.store_times(factor);
        masters.store_times(factor);
    }
};

__device__ inline i64 tiles_in(i64 size) {
    return i64(u64(size + tile_size - 1) / tile_size);
}

// The elements of each kind in a group.
struct Group {
    i64 query, rope, key, value;

    __device__ i64 tiles() const { return tiles_in(query) + tiles_in(rope) + tiles_in(key); }

    __device__ void scale_tile(Matrix main, Matrix kv, i64 group, i64 tile, Factors factors) const {
        i64 start = group * (is_mla ? query + rope : query + key + value);
        Run run = {main, start, query, factors.query};
        if (tile >= tiles_in(query) + tiles_in(rope)) {
            tile -= tiles_in(query) + tiles_in(rope);
            run = {is_mla ? kv : main, is_mla ? group * (key + value) : start + query, key,
                   factors.key};
        } else if (tile >= tiles_in(query)) {
            tile -= tiles_in(query);
            run = {main, start + query, rope, factors.rope};
        }
        run.scale_tile(tile);
    }
};

// The largest finite logit over the threshold, among every `step`th one. It is 0 if there is none.
__device__ inline float largest_over(float threshold, const float *logits, u32 first, u32 end,
                                     u32 step) {
    float largest = 0;
#pragma unroll 4
    for (u32 i = first; i < end; i += step)
        largest = is_over(logits[i], threshold) ? fmaxf(largest, logits[i]) : largest;
    return largest;
}

KGEN_KERNEL qk_clip(const float *max_logit, Weight *weight, float *master, Weight *kv_weight,
                    float *kv_master, u32 groups, u32 group_heads, i64 query_size, i64 rope_size,
                    i64 key_size, i64 value_size, float threshold, float alpha) {
    Group sizes = {query_size, is_mla ? rope_size : 0, key_size, value_size};
    wait_for_previous_kernel();
    let_next_kernel_start();
    if (!wave_ballot(largest_over(threshold, max_logit, lane(), groups * group_heads, wave_size) >
                     0))
        return;

    i64 tile = blockIdx.x, tiles = sizes.tiles();
    for (u32 first = 0; first < groups; first += wave_size) {
        u32 mine = first + lane(), head = mine * group_heads;
        float largest =
            mine < groups ? largest_over(threshold, max_logit, head, head + group_heads, 1) : 0;
        Factors own = factors_for(fmaxf(largest, threshold), threshold, alpha);
        for (u64 clipped = wave_ballot(largest > 0); clipped;
             clipped &= clipped - 1, tile -= tiles) {
            if (tile >= tiles)
                continue;
            int owner = __popcll(~clipped & (clipped - 1));
            Factors factors = {wave_read(own.query, owner), wave_read(own.key, owner),
                               is_mla ? wave_read(own.rope, owner) : 1};
            for (; tile < tiles; tile += gridDim.x)
                sizes.scale_tile({weight, master}, {kv_weight, kv_master}, first + owner, tile,
                                 factors);
        }
    }
}
