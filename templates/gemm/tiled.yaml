let:
  tiled_tile_m: 64
  tiled_tile_n: 64
  tiled_tile_k: 64
  tiled_waves: 4
  tiled_stages: 1
  tiled_split: 1
  tiled_order: 1
  tiled_occupancy: 0
  tiled_uses_partials: split > 1

constraints:
  - path != tiled || tile_m == 64 && tile_n == 64 && tile_k == 64
  - path != tiled || waves == 4 && stages == 1 && split <= 2 && order == 1 && occupancy == 0

stages:
  - {entry: gemm_tiled, source: tiled.cu, when: path == tiled,
     grid: ["min(ceil_div(m * n, 64), 1024)", split], block: 64, overlap: true,
     args: [a, b, a_scale, b_scale, a_factor, b_factor, bias, c, partials, m, n, k]}
