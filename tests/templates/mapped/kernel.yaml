name: mapped
summary: y = x + 2 * extra, in two passes that move every tile through tensor maps.
source: mapped.cu

dims:
  rows: {max: 1 << 20}
  cols: {max: 1 << 20}
tensors:
  x: {dtype: i32, shape: [rows, cols]}
  extra: {dtype: i32, shape: [rows, cols], optional: true}
  y: {dtype: i32, shape: [rows, cols], role: out}
workspace:
  half_way: {dtype: i32, shape: [rows, cols]}

params:
  tile_rows: [16, 64]
  swizzle: {values: [0, 32, 64, 128], default: 128}
  l2_fetch: [0, 64, 128, 256]
constants:
  tile_cols: "swizzle ? swizzle / 4 : 12"

tensor_maps:
  x_in: {of: x, box: [tile_rows, tile_cols], swizzle: swizzle, l2_fetch: l2_fetch}
  extra_in: {of: extra, box: [tile_rows, tile_cols], swizzle: swizzle}
  half_way_out: {of: half_way, box: [tile_rows, tile_cols]}
  half_way_in: {of: half_way, box: [tile_rows, tile_cols], swizzle: swizzle}
  y_out: {of: y, dtype: u32, shape: [rows, cols], box: [tile_rows, tile_cols]}

stages:
  - entry: add_tiles
    grid: ["ceil_div(cols, tile_cols)", "ceil_div(rows, tile_rows)"]
    block: 128
    args: [x_in, extra_in, half_way_out, extra]
  - entry: add_tiles
    grid: ["ceil_div(cols, tile_cols)", "ceil_div(rows, tile_rows)"]
    block: 128
    args: [half_way_in, extra_in, y_out, extra]

data:
  both: {fill: {x: {uniform: [-9999, 9999]}, extra: {uniform: [-9999, 9999]}}}
  alone: {fill: {x: bits}, omit: [extra]}
reference:
  stages:
    - {entry: add_slowly, source: reference.cu, grid: rows, block: 1, args: [x, extra, y, cols]}
  compare: {y: bits}
shapes:
  check: [rows=1 cols=4, rows=70 cols=100]
  tune: [rows=4096 cols=4096]
