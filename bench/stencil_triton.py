"""The kernel of bench/stencil/ in Triton, for bench/tuners.py."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[misc]
def stencil(
    image: tl.tensor,
    weights: tl.tensor,
    result: tl.tensor,
    width: tl.tensor,
    BLOCK_X: tl.constexpr,
    BLOCK_Y: tl.constexpr,
    TILE_X: tl.constexpr,
    TILE_Y: tl.constexpr,
) -> None:
    y = (tl.program_id(1) * (BLOCK_Y * TILE_Y) + tl.arange(0, BLOCK_Y * TILE_Y))[:, None]
    x = (tl.program_id(0) * (BLOCK_X * TILE_X) + tl.arange(0, BLOCK_X * TILE_X))[None, :]
    sums = tl.zeros((BLOCK_Y * TILE_Y, BLOCK_X * TILE_X), tl.float32)
    for dy in range(5):
        for dx in tl.static_range(5):
            weight = tl.load(weights + dy * 5 + dx)
            sums += weight * tl.load(image + (y + dy) * (width + 4) + x + dx)
    tl.store(result + y * width + x, sums)
