let:
  skinny_suits: "false"
  skinny_tile_m: 64
  skinny_tile_n: 64
  skinny_tile_k: 64
  skinny_waves: 4
  skinny_stages: 1
  skinny_split: 1
  skinny_order: 1
  skinny_occupancy: 0
  skinny_uses_partials: split > 1

constraints:
  - {require: path != skinny, message: the skinny path is not built yet}
