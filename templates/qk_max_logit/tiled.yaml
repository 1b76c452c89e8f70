let:
  # The copies run a few tiles past the last key, and their offsets must not wrap.
  tiled_keys_are_near: >
    (layout == sbhd ? batch : 1) * kv_heads * row_bytes <= (1 << 31) / (keys + 2048)
  tiled_has_copies: tiled_keys_are_near && (target.vendor != amd || target.gfx == 0x950)

  # The queries must leave room for two of the smallest slabs of keys that are still fast.
  tiled_depth: round_up(head_dim, 32)
  tiled_most_rows: next_pow2((target.max_shared - 16384) / (2 * tiled_depth) + 1) / 2
  tiled_tile_m: max(pack, max(16, min(next_pow2(queries * pack), min(128, tiled_most_rows))))
  tiled_tile_n: "keys <= 64 || tile_m == 16 && target.max_shared <= 65536 ? 64 : 128"
  tiled_tile_k: >
    tiled_depth % 64 == 0 && 2 * (tile_m * tiled_depth + 2 * tile_n * 64) <= target.max_shared ?
    64 : 32

  tiled_threads: waves * target.wave
  tiled_waves_down: max(1, min(waves, tile_m / 64))
  tiled_waves_across: waves / tiled_waves_down
  tiled_sums: tile_m * tile_n / tiled_threads
  tiled_slabs: ceil_div(head_dim, tile_k)
  tiled_query_bytes: 2 * tile_m * tiled_slabs * tile_k
  tiled_key_bytes: 2 * tile_n * tile_k
  tiled_shared: tiled_query_bytes + stages * tiled_key_bytes

  # A third stage, unless it would cost the second resident block.
  tiled_reserved: "target.vendor == nvidia ? 1024 : 0"
  tiled_half_room: (target.max_shared - tiled_reserved) / 2
  tiled_fits_twice: tiled_query_bytes + 2 * tiled_key_bytes <= tiled_half_room
  tiled_room: "tiled_fits_twice ? tiled_half_room : target.max_shared"
  tiled_stages: 2 + (tiled_has_copies && tiled_query_bytes + 3 * tiled_key_bytes <= tiled_room)

  tiled_registers: "3 * tiled_sums / 2 + (target.wave == 32 ? 104 : 80)"
  tiled_most_resident: >
    max(1, min(min(4, (target.max_shared + tiled_reserved) / (tiled_shared + tiled_reserved)),
               target.registers / (tiled_threads * min(256, tiled_registers))))
  tiled_blocks: min(tiles, occupancy * target.multiprocessors)
  tiled_steps: ceil_div(tiles, tiled_blocks) * tiled_slabs

constants:
  waves_down: tiled_waves_down
  dies: "target.gfx >= 0x942 ? 8 : 1"
  fills_slabs: head_dim % tile_k == 0
  keys_are_near: tiled_keys_are_near

constraints:
  - require: path != tiled || is_pow2(tile_m) && tile_n % (16 * tiled_waves_across) == 0
    message: on the tiled path, tile_m must be a power of two, and each wave needs 16 keys
  - require: path != tiled || stages <= 4 && tiled_sums <= 256
    message: the tiled path takes up to 4 stages, and 256 sums for each thread

  - prefer: path != tiled || is_pow2(tile_n) && tile_n >= 64 && (tile_n < 2 * keys || tile_n == 64)
  - prefer: >
      path != tiled || tiled_slabs * tile_k == tiled_depth && (tile_k >= 64 || tiled_tile_k == 32)
  - prefer: path != tiled || 2 * tile_m >= tiled_tile_m
  - prefer: path != tiled || tiled_sums * target.wave <= 4096 + 4096 * (target.vendor == amd)
  - prefer: path != tiled || waves == 4 || tiled_sums * target.wave >= 2048
  - prefer: path != tiled || stages == 2 || tiled_has_copies
  - prefer: path != tiled || occupancy == tiled_most_resident

stages:
  - entry: qk_max_logit_tiled
    source: tiled.cu
    when: path == tiled
    grid: tiled_blocks
    block: tiled_threads
    shared: tiled_shared
    occupancy: occupancy
    overlap: true
    args: [q, k, max_logit, batch, seq_q, seq_kv, heads, kv_heads, head_dim, tiled_blocks * rounds,
           scale]
    cost:
      bytes: query_bytes + key_bytes
      cache_bytes: cached_bytes
      matrix: "tile_pairs * tiled_slabs * tile_k * (target.sm >= 90 ? 3 : 2)"
      instructions: >
        800 * rounds + ceil_div(tiles, tiled_blocks) * tiled_sums +
        tiled_steps * (30 + 4 * tiled_key_bytes / (16 * tiled_threads) +
        tile_k * (tile_m / tiled_waves_down + tile_n / tiled_waves_across) / (8 * target.wave))
      waits: >
        (1 + tiled_slabs) * (rounds + stretches / tiled_blocks) + tiled_steps / (4 * (stages - 1))
      barriers: tiled_steps
