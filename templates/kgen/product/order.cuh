// Which tile a block takes, so that those which run together share their operands in the cache.
#pragma once

namespace kgen::product {

struct TilePlace {
    u32 row, column;
};

// Tiles go down a band that is `band` tiles high, and then across. Blocks are dealt to a GPU's
// `dies` in turn, and each die has a cache of its own, so each gets one stretch of that order.
template <u32 band, u32 dies>
__device__ inline TilePlace tile_of_block(u32 block, u32 down, u32 across) {
    u32 tiles = down * across, die = block % dies;
    u32 index = die * (tiles / dies) + min(die, tiles % dies) + block / dies;
    u32 top = index / across / band * band, height = min(band, down - top);
    index -= top * across;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is a tile for each block
    return {top + index % height, index / height};
}

} // namespace kgen::product
