# The path for every shape, weight type and target: a grouped product in tiled/.

let:
  # Bytes of shared memory for an element. An f32 becomes four bf16.
  tiled_width: "dtype == f32 ? 8 : 2"
  tiled_on_amd: target.wave == 64
  tiled_in_windows: max(x_bytes, max(fc1_bytes, fc2_bytes)) < 1 << 31
  tiled_copies_weights: is_float && dtype != f32 && tiled_in_windows && matrix_has_copies
  tiled_tile_m: "mean_rows <= 24 ? 32 : mean_rows <= 96 ? 64 : 128"
  tiled_is_large: tile_m >= 128 && likely_tiles >= target.multiprocessors / 4
  tiled_spare_registers: "tiled_copies_weights ? 72 : 112"
  tiled_longest_unit: "min(code_bits < 8 ? 32 : 16, block_size ? block_size : 32)"
  # mma.sync reaches about two thirds of the rate of the newer instructions.
  tiled_matrix_cost: "target.sm == 90 || target.sm == 100 ? 3 : 2"

  tiled_fc1_tile_n: "tiled_is_large && fc1_n >= 2048 && tiled_copies_weights ? 256 : 128"
  tiled_fc1_tile_k: "((tile_m + fc1_tile_n) * 256 <= target.max_shared ? 128 : 64) / tiled_width"
  tiled_fc1_area: tile_m * fc1_tile_n
  tiled_fc1_waves: >
    tiled_fc1_area > (tiled_copies_weights ? 16384 : 8192) ? 8 : min(4, tiled_fc1_area / 1024)
  tiled_fc1_line: fc1_tile_k * tiled_width
  tiled_fc1_stage: (tile_m + fc1_tile_n) * tiled_fc1_line
  tiled_fc1_stages: >
    tiled_copies_weights && 3 * tiled_fc1_stage * (fc1_waves < 8 ? 2 : 1) <= target.max_shared ?
    3 : 2
  tiled_fc1_threads: fc1_waves * target.wave
  tiled_fc1_sums: tiled_fc1_area / tiled_fc1_threads
  tiled_fc1_fit: max(1, target.max_shared / (fc1_stages * tiled_fc1_stage + 1280))
  tiled_fc1_occupancy: >
    max(1, min(min(4, tiled_fc1_fit),
    target.registers / tiled_fc1_threads / (tiled_fc1_sums * 5 / 4 + tiled_spare_registers)))
  tiled_fc1_down: >
    fc1_waves * tile_m > 8 * fc1_tile_n ? 4 : fc1_waves * tile_m > 2 * fc1_tile_n ? 2 : 1
  tiled_fc1_columns: ceil_div(fc1_n, fc1_tile_n)
  tiled_fc1_steps: ceil_div(hidden, fc1_tile_k)

  tiled_fc2_tile_n: "tiled_is_large && hidden >= 2048 && tiled_copies_weights ? 256 : 128"
  tiled_fc2_tile_k: "((tile_m + fc2_tile_n) * 256 <= target.max_shared ? 128 : 64) / tiled_width"
  tiled_fc2_area: tile_m * fc2_tile_n
  tiled_fc2_waves: >
    tiled_fc2_area > (tiled_copies_weights ? 16384 : 8192) ? 8 : min(4, tiled_fc2_area / 1024)
  tiled_fc2_line: fc2_tile_k * tiled_width
  tiled_fc2_stage: (tile_m + fc2_tile_n) * tiled_fc2_line
  tiled_fc2_stages: >
    tiled_copies_weights && 3 * tiled_fc2_stage * (fc2_waves < 8 ? 2 : 1) <= target.max_shared ?
    3 : 2
  tiled_fc2_threads: fc2_waves * target.wave
  tiled_fc2_sums: tiled_fc2_area / tiled_fc2_threads
  tiled_fc2_fit: max(1, target.max_shared / (fc2_stages * tiled_fc2_stage + 1280))
  tiled_fc2_occupancy: >
    max(1, min(min(4, tiled_fc2_fit),
    target.registers / tiled_fc2_threads / (tiled_fc2_sums * 5 / 4 + tiled_spare_registers)))
  tiled_fc2_down: >
    fc2_waves * tile_m > 8 * fc2_tile_n ? 4 : fc2_waves * tile_m > 2 * fc2_tile_n ? 2 : 1
  tiled_fc2_columns: ceil_div(hidden, fc2_tile_n)
  tiled_fc2_steps: ceil_div(inter, fc2_tile_k)

constants:
  tiled_uses_windows: tiled_in_windows
  tiled_has_copies: matrix_has_copies
  tiled_dies: "tiled_on_amd && target.gfx != 0x90a ? 8 : 1"
  tiled_fc1_waves_down: tiled_fc1_down
  tiled_fc1_unit: "is_float ? 8 : min(tiled_longest_unit, hidden & -hidden)"
  tiled_fc2_waves_down: tiled_fc2_down
  tiled_fc2_unit: "is_float ? 8 : min(tiled_longest_unit, inter & -inter)"

constraints:
  - require: path != tiled || tile_m >= 32 && is_pow2(tile_m)
    message: the tiled path takes a tile_m of 32, 64, 128 or 256
  - prefer: path != tiled || tile_m <= max(32, 4 * mean_rows) && 4 * tile_m >= min(mean_rows, 256)

  - require: path != tiled || fc1_tile_n >= 64 && is_pow2(fc1_tile_n) && fc1_tile_n <= 256
    message: the tiled path takes an fc1_tile_n of 64, 128 or 256
  - require: >
      path != tiled || tiled_fc1_line >= 64 && tiled_fc1_line <= 256 && is_pow2(fc1_tile_k)
    message: fc1_tile_k is too short or too long for the tiled path in this dtype
  - require: >
      path != tiled || is_pow2(fc1_waves) && fc1_waves >= 2 && fc1_waves <= 8 &&
      tile_m >= 32 * tiled_fc1_down && fc1_tile_n * tiled_fc1_down >= 32 * fc1_waves &&
      fc1_waves >= tiled_fc1_down && tiled_fc1_sums <= 128
    message: fc1's tile cannot be shared among that many waves
  - require: >
      path != tiled ||
      fc1_stages >= 2 && fc1_stages <= 5 && fc1_stages * tiled_fc1_stage <= target.max_shared
    message: the tiled path takes 2 to 5 fc1_stages, which must fit in shared memory
  - require: path != tiled || fc1_occupancy <= tiled_fc1_fit
    message: shared memory does not hold that many blocks of fc1
  - require: path != tiled || most_tiles * tiled_fc1_columns < 1 << 31
    message: fc1 has too many tiles
  - prefer: >
      path != tiled || (tiled_fc1_line <= 128 || tiled_fc1_area <= 8192) &&
      fc1_tile_n >= (is_float ? tile_m : tile_m / 2)
  - prefer: path != tiled || fc1_waves >= 4 && (tiled_fc1_sums >= 64 || fc1_waves == 4)
  - prefer: "path != tiled || fc1_stages <= (tiled_copies_weights ? 4 : 2)"
  - prefer: >
      path != tiled || fc1_occupancy == tiled_fc1_occupancy ||
      fc1_occupancy == tiled_fc1_occupancy + 1 && tiled_fc1_sums <= 64

  - require: path != tiled || fc2_tile_n >= 64 && is_pow2(fc2_tile_n) && fc2_tile_n <= 256
    message: the tiled path takes an fc2_tile_n of 64, 128 or 256
  - require: >
      path != tiled || tiled_fc2_line >= 64 && tiled_fc2_line <= 256 && is_pow2(fc2_tile_k)
    message: fc2_tile_k is too short or too long for the tiled path in this dtype
  - require: >
      path != tiled || is_pow2(fc2_waves) && fc2_waves >= 2 && fc2_waves <= 8 &&
      tile_m >= 32 * tiled_fc2_down && fc2_tile_n * tiled_fc2_down >= 32 * fc2_waves &&
      fc2_waves >= tiled_fc2_down && tiled_fc2_sums <= 128
    message: fc2's tile cannot be shared among that many waves
  - require: >
      path != tiled ||
      fc2_stages >= 2 && fc2_stages <= 5 && fc2_stages * tiled_fc2_stage <= target.max_shared
    message: the tiled path takes 2 to 5 fc2_stages, which must fit in shared memory
  - require: path != tiled || fc2_occupancy <= tiled_fc2_fit
    message: shared memory does not hold that many blocks of fc2
  - require: path != tiled || most_tiles * tiled_fc2_columns < 1 << 31
    message: fc2 has too many tiles
  - prefer: >
      path != tiled || (tiled_fc2_line <= 128 || tiled_fc2_area <= 8192) &&
      fc2_tile_n >= (is_float ? tile_m : tile_m / 2)
  - prefer: path != tiled || fc2_waves >= 4 && (tiled_fc2_sums >= 64 || fc2_waves == 4)
  - prefer: "path != tiled || fc2_stages <= (tiled_copies_weights ? 4 : 2)"
  - prefer: >
      path != tiled || fc2_occupancy == tiled_fc2_occupancy ||
      fc2_occupancy == tiled_fc2_occupancy + 1 && tiled_fc2_sums <= 64

stages:
  - entry: moe_tiled_fc1
    source: tiled/fc1.cu
    when: path == tiled
    grid: [most_tiles, tiled_fc1_columns]
    block: tiled_fc1_threads
    shared: fc1_stages * tiled_fc1_stage
    occupancy: fc1_occupancy
    overlap: true
    args: [x, fc1_weight, fc1_scale, fc1_zero_point, fc1_bias, row_tokens, tiles, tile_count, h,
           hidden, inter, alpha, beta, limit]
    cost:
      bytes: experts_hit * fc1_bytes + x_bytes + h_bytes
      cache_bytes: likely_tiles * fc1_bytes + results_bytes * tiled_fc1_columns + h_bytes
      matrix: >
        likely_tiles * tiled_fc1_columns * tiled_fc1_steps * tiled_fc1_area * tiled_fc1_line /
        2 * tiled_matrix_cost
      instructions: >
        300 + 10 * tiled_fc1_sums + tiled_fc1_steps *
        (30 + fc1_tile_k * (tile_m + fc1_tile_n * (is_float ? 1 : 6)) / 2 / tiled_fc1_threads)
      waits: 4 + tiled_fc1_steps / (fc1_stages - 1)
      barriers: 2 + tiled_fc1_steps
  - entry: moe_tiled_fc2
    source: tiled/fc2.cu
    when: path == tiled
    grid: [most_tiles, tiled_fc2_columns]
    block: tiled_fc2_threads
    shared: fc2_stages * tiled_fc2_stage
    occupancy: fc2_occupancy
    overlap: true
    args: [h, fc2_weight, fc2_scale, fc2_zero_point, tiles, tile_count, results, hidden, inter]
    cost:
      bytes: experts_hit * fc2_bytes + h_bytes + results_bytes
      cache_bytes: likely_tiles * fc2_bytes + h_bytes * tiled_fc2_columns + results_bytes
      matrix: >
        likely_tiles * tiled_fc2_columns * tiled_fc2_steps * tiled_fc2_area * tiled_fc2_line /
        2 * tiled_matrix_cost
      instructions: >
        300 + 3 * tiled_fc2_sums + tiled_fc2_steps *
        (30 + fc2_tile_k * (tile_m + fc2_tile_n * (is_float ? 1 : 6)) / 2 / tiled_fc2_threads)
      waits: 4 + tiled_fc2_steps / (fc2_stages - 1)
      barriers: 2 + tiled_fc2_steps
