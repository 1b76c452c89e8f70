// A stable counting sort of the pairs by expert. Every block counts all the pairs, which spares a
// launch, and then places those of its own tokens. A thread looks after one expert of a *band*.
#pragma once

#include "groups.cuh"

namespace moe {

class Sorter {
    static constexpr u32 band_size = KGEN_THREADS, waves = KGEN_THREADS / wave_size;
    static constexpr u32 batch = 32; // tokens, one for each bit of a word

    struct Place {
        u32 row, tile;
    };

    // A band's experts, and then a spare bin for all the others.
    using Bins = u32[band_size + 1];

    __device__ static u32 bin_of(u32 expert, u32 band) { return min(expert - band, band_size); }

    // `first` is a multiple of 8.
    __device__ __forceinline__ void count(Bins &bins, u32 band, u32 first, u32 end) const {
        using Eight = Vector<u32, 4>;
#pragma unroll 4
        for (u32 i = first / 8 + threadIdx.x; i < end / 8; i += KGEN_THREADS) {
            Eight eight = reinterpret_cast<const Eight *>(pair_experts)[i];
#pragma unroll
            for (u32 two : eight.items) {
                histogram_add(bins, bin_of(two & 0xffff, band), band_size);
                histogram_add(bins, bin_of(two >> 16, band), band_size);
            }
        }
        if (threadIdx.x < end % 8)
            histogram_add(bins, bin_of(pair_experts[end - 1 - threadIdx.x], band), band_size);
    }

    // Where this thread's `size` starts, if the band's sizes follow `next`, which moves past them.
    __device__ __forceinline__ static Place allot(Place size, Place &next) {
        __shared__ Place of_waves[waves];
        u32 wave = threadIdx.x / wave_size, me = lane();
        Place through = {wave_inclusive_sum(size.row), wave_inclusive_sum(size.tile)};
        if (me == wave_size - 1)
            of_waves[wave] = through;
        __syncthreads();
        Place other = me < waves ? of_waves[me] : Place{};
        Place start = {next.row + wave_sum(me < wave ? other.row : 0) + through.row - size.row,
                       next.tile + wave_sum(me < wave ? other.tile : 0) + through.tile - size.tile};
        next = {next.row + wave_sum(other.row), next.tile + wave_sum(other.tile)};
        return start;
    }

    // The blocks share this work.
    __device__ __forceinline__ void list_tiles(u32 expert, Place start, Place size) const {
        u32 granules = (size.row + tile_granule - 1) / tile_granule;
        for (u32 i = blockIdx.x; i < size.tile; i += gridDim.x) {
            u32 least = granules / size.tile, longer = granules % size.tile;
            u32 first = (i * least + min(i, longer)) * tile_granule;
            u32 rows = min((least + (i < longer)) * tile_granule, size.row - first);
            tiles[start.tile + i] = {expert, start.row + first, rows, i};
        }
    }

    // A token has an expert at most once, so the bits of an expert's `takers` put its pairs in
    // order.
    __device__ __forceinline__ void place_batch(const Bins &next_rows, Bins &takers, u32 band,
                                                u32 first_token) const {
        u32 first = first_token * top_k, size = min(batch, tokens - first_token) * top_k;
        for (u32 i = threadIdx.x; i < size; i += KGEN_THREADS)
            atomicOr(takers + bin_of(pair_experts[first + i], band), 1u << i / top_k);
        __syncthreads();
        for (u32 i = threadIdx.x; i < size; i += KGEN_THREADS) {
            u32 bin = bin_of(pair_experts[first + i], band), token = i / top_k;
            if (bin == band_size)
                continue;
            u32 row = next_rows[bin] + __popc(takers[bin] & ((1u << token) - 1));
            pair_rows[first + i] = row;
            row_tokens[row] = first_token + token;
        }
        __syncthreads();
    }

  public:
    const u16 *pair_experts; // aligned to 16 bytes
    u32 *pair_rows, *row_tokens;
    RowTile *tiles;
    u32 *tile_count;
    u32 tokens, experts, top_k, tile_m, tile_granule, most_tiles;

    // It starts with a barrier. There must be no more blocks than batches.
    __device__ __forceinline__ void sort() const {
        __shared__ Bins earlier, later, next_rows, takers;
        u32 me = threadIdx.x, batches = (tokens + batch - 1) / batch;
        u32 first = batches * blockIdx.x / gridDim.x * batch;
        u32 end = batches * (blockIdx.x + 1) / gridDim.x * batch;
        Place next = {};
        for (u32 band = 0; band < experts; band += band_size) {
            earlier[me] = later[me] = takers[me] = 0;
            __syncthreads();
            count(earlier, band, 0, first * top_k);
            count(later, band, first * top_k, tokens * top_k);
            __syncthreads();
            u32 rows = earlier[me] + later[me];
            Place size = {rows, (rows + tile_m - 1) / tile_m}, start = allot(size, next);
            list_tiles(band + me, start, size);
            next_rows[me] = start.row + earlier[me];
            for (u32 token = first; token < end; token += batch) {
                if (token > first) {
                    next_rows[me] += __popc(takers[me]);
                    takers[me] = 0;
                    __syncthreads();
                }
                place_batch(next_rows, takers, band, token);
            }
        }
        u32 in_grid = blockIdx.x * KGEN_THREADS + me;
        for (u32 i = next.tile + in_grid; i < most_tiles; i += gridDim.x * KGEN_THREADS)
            tiles[i] = {};
        if (in_grid < 3)
            tile_count[in_grid] = in_grid == 0 ? next.tile : 0;
    }
};

} // namespace moe
