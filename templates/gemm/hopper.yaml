let:
  hopper_suits: "false"
  hopper_tile_m: 64
  hopper_tile_n: 64
  hopper_tile_k: 64
  hopper_waves: 4
  hopper_stages: 1
  hopper_split: 1
  hopper_order: 1
  hopper_occupancy: 0
  hopper_uses_partials: split > 1

constraints:
  - {require: path != hopper, message: the hopper path is not built yet}
