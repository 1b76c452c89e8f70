# The path for every shape, format and target: tiled.cu.

let:
  tiled_is_native: >
    format == bf16 || is_mx && matrix_has_scales ||
    format == fp8 && (is_fnuz ? matrix_has_fnuz : matrix_has_fp8)
  tiled_keeps_scales: tiled_is_native && is_mx
  tiled_bits: "tiled_is_native ? element_bits : 16" # of an element in shared memory
  tiled_on_amd: target.wave == 64
  tiled_promotes: tiled_bits == 8 && !tiled_on_amd # which takes registers

  # A block that fills a multiprocessor alone needs a second round to even out the first.
  tiled_is_large: >
    min(m, n) > 128 && !tiled_promotes && (tiled_on_amd ?
    4 * ceil_div(m, 256) * ceil_div(n, 256) >= 3 * target.multiprocessors :
    ceil_div(m, 128) * ceil_div(n, 256) >= 2 * target.multiprocessors)
  tiled_is_medium: 2 * ceil_div(m, 128) * ceil_div(n, 128) >= target.multiprocessors
  tiled_tile_m: >
    m <= 32 ? 32 : m <= 64 || !tiled_is_medium ? 64 : tiled_is_large && tiled_on_amd ? 256 : 128
  tiled_tile_n: "tiled_is_large ? 256 : n <= 64 || m > 32 && !tiled_is_medium ? 64 : 128"
  tiled_area: tile_m * tile_n
  tiled_tiles: ceil_div(m, tile_m) * ceil_div(n, tile_n)

  # Lines of 128 bytes, or of 64 where two stages of those would not fit.
  tiled_tile_k: "((tile_m + tile_n) * 256 <= target.max_shared ? 1024 : 512) / tiled_bits"
  tiled_line_bytes: tile_k * tiled_bits / 8
  tiled_steps: ceil_div(k, tile_k)
  tiled_stage_bytes: >
    (tile_m + tile_n) * (tiled_line_bytes + (tiled_keeps_scales ? 8 * ceil_div(tile_k, 256) : 0))
  tiled_shared: stages * tiled_stage_bytes
  tiled_waves: >
    tiled_area > (tiled_promotes ? 256 : 512) * target.wave ? 8 : min(4, tiled_area / 1024)
  tiled_threads: waves * target.wave

  # Loads that go through registers are a step ahead already, so two stages do for them.
  tiled_copies_directly: tiled_is_native && rows_are_whole && matrix_has_copies
  tiled_has_whole_patches: tiled_keeps_scales && shuffle_scales && k % 256 == 0
  tiled_useful_stages: >
    !tiled_copies_directly ? 2 : tiled_keeps_scales && !tiled_has_whole_patches ? 3 :
    tiled_line_bytes > 64 ? 4 : 5
  tiled_stages: >
    !tiled_copies_directly || tiled_steps < 3 ||
    3 * tiled_stage_bytes * (waves < 8 ? 2 : 1) > target.max_shared ? 2 : 3
  tiled_useful_split: >
    max(1, min(target.multiprocessors / tiled_tiles, k * element_bits / 4096))
  tiled_split: "min(8, min(next_pow2(tiled_useful_split + 1), next_pow2(tiled_steps + 1)) / 2)"
  tiled_uses_partials: split > 1
  tiled_order: "ceil_div(m, tile_m) < 2 ? 1 : tiled_on_amd && tile_m > 128 ? 4 : 8"

  # The waves' parts of the tile are square, or else tall.
  tiled_aspect: waves * tile_m / tile_n
  tiled_down: "min(waves, tiled_aspect > 32 ? 8 : tiled_aspect > 8 ? 4 : tiled_aspect > 2 ? 2 : 1)"
  tiled_wave_m: tile_m / tiled_down
  tiled_wave_n: tile_n * tiled_down / waves
  tiled_sums: tiled_area / tiled_threads
  tiled_fetched: (tile_m + tile_n) * tile_k * element_bits / 32 / tiled_threads
  tiled_registers: >
    tiled_sums + tiled_wave_m / 8 + tiled_wave_n / 2 + (tiled_promotes ? 80 : 40) +
    (tiled_copies_directly ? 0 : tiled_fetched)
  tiled_resident: >
    min(target.registers / tiled_threads / round_up(tiled_registers + 8, 8),
    target.max_shared / (tiled_shared + 1280))
  tiled_occupancy: min(4, max(1, tiled_resident))
  tiled_padded_steps: tiled_tiles * tiled_steps

constants:
  tiled_widens: "!tiled_is_native"
  tiled_has_copies: matrix_has_copies
  tiled_copies_scales: tiled_has_whole_patches
  # gfx90a's matrix instructions flush the denormals of f16, which E5M2 has.
  tiled_widens_to_f16: format == fp8 && !is_fnuz && target.gfx != 0x90a
  tiled_is_regular: >
    rows_are_whole && row_bytes < 1 << 22 && (!tiled_keeps_scales || row_scales >= 4)
  tiled_stores_chunks: "split > 1 ? n % 4 == 0 : c_is_aligned"
  tiled_waves_down: tiled_down
  tiled_dies: "tiled_on_amd && target.gfx != 0x90a ? 8 : 1"

constraints:
  - require: path != tiled || tile_m >= 32 && tile_n >= 32
    message: the tiled path's tiles have at least 32 rows and columns
  - require: >
      path != tiled || tiled_line_bytes >= (tiled_bits == 8 && matrix_has_scales ? 128 : 64) &&
      tiled_line_bytes <= 256 && (tile_k >= 256 || !tiled_keeps_scales || !shuffle_scales)
    message: tile_k is too short or too long for the tiled path in this format
  - require: >
      path != tiled || is_pow2(waves) && waves <= 8 && tiled_wave_n % 32 == 0 &&
      tiled_wave_m % (tiled_keeps_scales ? 32 : 16) == 0 && tiled_wave_m >= 32 &&
      tiled_sums <= (tiled_on_amd && waves <= 4 ? 256 : tiled_promotes ? 96 : 128)
    message: the tile cannot be shared among that many waves
  - require: path != tiled || stages >= 2 && stages <= 6 && tiled_shared <= target.max_shared
    message: the tiled path takes 2 to 6 stages, which must fit in shared memory
  - require: path != tiled || split <= tiled_steps
    message: k has too few steps for that split
  - require: path != tiled || occupancy <= max(1, target.max_shared / (tiled_shared + 1280))
    message: shared memory does not hold that many blocks

  - prefer: >
      path != tiled || tile_m < max(2 * m, 64) && tile_n < max(2 * n, 128) && tile_n >= 64 &&
      tile_m <= 2 * tile_n && (tile_n <= 2 * tile_m || m <= tile_m) &&
      (tiled_area >= 16384 || tiled_tiles <= 4 * target.multiprocessors || m <= tile_m) &&
      (tiled_area <= 8192 || 4 * tiled_tiles >= target.multiprocessors)
  - prefer: path != tiled || tiled_line_bytes <= 128 || tiled_area <= 8192 && tiled_is_native
  - prefer: path != tiled || waves >= 4 && (tiled_sums >= 64 || waves == 4)
  # With 256 sums a lane has no accumulator to spare, and the compiler moves them about each step.
  - prefer: path != tiled || tiled_sums < 256
  - prefer: path != tiled || stages <= min(tiled_useful_stages, tiled_steps + 1)
  - prefer: >
      path != tiled || is_pow2(split) && split <= 2 * tiled_useful_split &&
      4 * split >= min(tiled_useful_split, 8)
  - prefer: >
      path != tiled || (ceil_div(m, tile_m) < 2 ? order == 1 : order == 4 || order == 8) ||
      order == 16 && tiled_tiles > 4 * target.multiprocessors && m > 8 * tile_m
  - prefer: >
      path != tiled || occupancy == tiled_occupancy ||
      occupancy == tiled_occupancy + 1 && occupancy <= 4 && tiled_sums <= 64

stages:
  - entry: gemm_tiled
    source: tiled.cu
    when: path == tiled
    grid: [tiled_tiles, split]
    block: tiled_threads
    shared: tiled_shared
    occupancy: occupancy
    overlap: true
    args: [a, b, a_scale, b_scale, a_factor, b_factor, bias, c, partials, m, n, k]
    cost:
      bytes: "a_bytes + b_bytes + (split > 1 ? partial_bytes : c_bytes)"
      cache_bytes: >
        tiled_tiles * (tile_m + tile_n) * (row_bytes + row_scales) +
        (split > 1 ? partial_bytes : c_bytes)
      # mma.sync reaches about two thirds of the rate of the newer instructions.
      matrix: >
        tiled_padded_steps * tiled_area * tiled_line_bytes / 2 *
        (target.sm == 90 || target.sm == 100 ? 3 : 2)
      instructions: >
        200 + 3 * tiled_sums + ceil_div(tiled_steps, split) * (20 +
        (tiled_wave_m + tiled_wave_n) * tiled_line_bytes / 16 / target.wave +
        tiled_fetched * (tiled_is_native ? 1 : is_4_bit ? 22 : 12))
      waits: 2 + ceil_div(tiled_steps, split * (stages - 1))
      barriers: 2 + ceil_div(tiled_steps, split)

shapes:
  check:
    - m=70 n=144 k=1280 format=mxfp4 shuffle_scales=1 shuffle_b=1 # whole patches of scales
