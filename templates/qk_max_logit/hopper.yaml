let:
  hopper_suits: >
    target.sm == 90 && batch * row_bytes <= (1 << 39) / max(seq_q * heads, seq_kv * kv_heads)
  hopper_slabs: ceil_div(head_dim, 64)
  hopper_rows: round_up(queries * pack, 64)
  hopper_is_small: batch * heads * head_pairs < 256 * 128 * target.multiprocessors
  hopper_tile_m: >
    hopper_rows == 64 ? 64 : hopper_rows == 128 || hopper_is_small || head_dim > 192 ? 128 : 256
  hopper_tile_n: "keys <= 64 ? 64 : 128"
  hopper_bands: 1 + (tile_m == 256)

  hopper_consumers: max(1, tile_m / (64 * bands))
  hopper_registers: >
    hopper_consumers < 3 ? 232 : hopper_consumers == 4 ? 96 : tile_n > 192 ? 128 : 160
  hopper_registers_without_queries: 32 + bands * tile_n / 2
  hopper_registers_with_queries: hopper_registers_without_queries + bands * padded_dim / 4

  hopper_room: target.max_shared - 3072
  hopper_query_bytes: tile_m * hopper_slabs * 128
  hopper_key_bytes: tile_n * 128
  hopper_least_stages: "bands == 2 ? 2 * hopper_slabs : 2"
  hopper_good_stages: max(hopper_least_stages, 512 / tile_n)
  hopper_most_stages: (hopper_room - query_stages * hopper_query_bytes) / hopper_key_bytes
  hopper_stages: max(2, min(12, hopper_most_stages))

  hopper_blocks: min(tiles, target.multiprocessors)

constraints:
  - require: path != hopper || hopper_suits
    message: the hopper path needs sm_90, and tensors under 2^39 bytes
  - require: path != hopper || tile_m % (64 * bands) == 0
    message: on the hopper path, tile_m must be a multiple of 64 * bands
  - require: >
      path != hopper || hopper_registers >=
      (holds_queries ? hopper_registers_with_queries : hopper_registers_without_queries)
    message: the sums and queries do not fit in registers
  - require: path != hopper || stages >= hopper_least_stages && stages <= hopper_most_stages
    message: the hopper path needs two stages, or two tiles of keys for two bands, and room for them

  - prefer: path == hopper || !hopper_suits
  - prefer: path != hopper || tile_n >= 64 && (tile_n < 2 * keys || tile_n == 64)
  - prefer: path != hopper || stages == hopper_stages || stages == hopper_good_stages
  - prefer: path != hopper || tile_m >= min(128, hopper_rows) || hopper_is_small

tensor_maps:
  q_tiles: {of: q, swizzle: 128, l2_fetch: 256,
            box: ["layout == bshd ? 1 : tile_queries", "layout == bshd ? tile_queries : 1",
                  pack, 64]}
  k_tiles: {of: k, swizzle: 128, l2_fetch: 256,
            box: ["layout == bshd ? 1 : tile_n", "layout == bshd ? tile_n : 1", 1, 64]}

stages:
  - entry: qk_max_logit_hopper
    source: hopper.cu
    when: path == hopper
    grid: hopper_blocks
    block: 128 * (hopper_consumers + 1)
    shared: query_stages * hopper_query_bytes + stages * hopper_key_bytes + 256
    occupancy: 1
    overlap: true
    args: [q_tiles, k_tiles, max_logit, batch, seq_q, seq_kv, heads, kv_heads,
           hopper_blocks * rounds, scale]
    cost:
      bytes: query_bytes + key_bytes
      cache_bytes: cached_bytes
      matrix: 2 * tile_pairs * padded_dim
      instructions: 600 * rounds + ceil_div(tiles, hopper_blocks) * (40 + bands * tile_n / 2)
      waits: 1 + rounds
      barriers: 3
