// The way of a tile's scales to memory. A tile has only a few bytes of each 32-byte sector.
#pragma once

#include "kgen/quantize/result.cuh"
#include "kgen/quantize/tile.cuh"

namespace kgen::quantize {

template <Direction direction>
using TiledResult = Result<direction, TILES_FIT>;

// Writing part of a sector is slow unless the cache has it. So the tile where a sector's blocks
// start asks for it.
template <u32 lines, Direction direction>
__device__ inline void prefetch_scales(const TiledResult<direction> &result, u32 first_line,
                                       u32 start) {
    if (!PREFETCH_SCALES || start % ((SHUFFLE_SCALES ? 8 : 32) * block_size))
        return;
#pragma unroll
    for (u32 first = 0; first < lines; first += BLOCK) {
        u32 i = first + Tile::thread(), line = first_line + i, block = start / block_size;
        if (i >= lines || !result.holds(line, start))
            continue;
        if (!SHUFFLE_SCALES)
            prefetch(result.scale_address(line, block));
        else if (i % 32 < 8)
            prefetch(result.scale_address(line - i % 32, block) + i % 32 * 32);
    }
}

// Plain scales wait in shared memory, so that those of a line go out in one store.
constexpr bool gathers_scales = !is_fp8 && !SHUFFLE_SCALES;

template <u32 lines, u32 length>
struct TileScales {
    static constexpr u32 width = length / block_size, piece = width < 16 ? width : 16;
    using Piece = Vector<u8, piece>;
    alignas(16) u8 bytes[gathers_scales ? lines * width : 16];

    // `line` and `at` are within the tile, which starts at `first_line` and `start`.
    template <Direction direction>
    __device__ void put(const TiledResult<direction> &result, u32 scales, u32 first_line, u32 start,
                        u32 line, u32 at) {
        if constexpr (!gathers_scales)
            result.template put_scales<VECTOR>(scales, first_line + line, start + at);
        else if constexpr (VECTOR > block_size)
            *reinterpret_cast<u16 *>(&bytes[line * width + at / block_size]) = u16(scales);
        else if (at % block_size == 0)
            bytes[line * width + at / block_size] = u8(scales);
    }

    template <Direction direction>
    __device__ void store(const TiledResult<direction> &result, u32 first_line, u32 start) const {
#pragma unroll
        for (u32 first = 0; first < sizeof bytes / piece; first += BLOCK) {
            u32 i = (first + Tile::thread()) * piece;
            u32 line = first_line + i / width, block = start / block_size + i % width;
            if (i >= sizeof bytes || !result.holds(line, 0))
                continue;
            u8 *to = result.scale_address(line, block);
            if (is_aligned<Piece>(to) && (TILES_FIT || block + piece <= result.blocks())) {
                *reinterpret_cast<Piece *>(to) = *reinterpret_cast<const Piece *>(bytes + i);
                continue;
            }
#pragma unroll 1
            for (u32 j = 0; j < piece && block + j < result.blocks(); j++)
                to[j] = bytes[i + j];
        }
    }
};

} // namespace kgen::quantize
