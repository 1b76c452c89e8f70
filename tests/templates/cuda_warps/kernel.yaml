name: cuda_warps
summary: Every warp function, with widths, partial masks and blocks that end within a wave.
source: warps.cu
dims: {rows: {max: 64}}
tensors:
  x: {dtype: u32, shape: 16 * rows}
  y: {dtype: u32, shape: [16 * rows, 16], role: out}
stages:
  - {entry: warps, grid: 1, block: [16, rows], args: [x, y]}
data:
  any_bits: {fill: {x: bits}}
  few_values: {fill: {x: {uniform: [0, 70]}}}
reference:
  stages: [{entry: warps_slowly, grid: 16 * rows, block: 1, args: [x, y, 16 * rows]}]
  compare: {y: bits}
shapes:
  check: [rows=1, rows=7]
