# The path for small m, which is bound by reading b. Its waves take the steps of k in turn.

params:
  cluster_k:
    values: [0, 1]
    when: path == skinny && split > 1 && split <= target.max_cluster
    default: 1
    help: the blocks of a split add their sums as a cluster, not in a second launch
  copier:
    values: [wave, block, engine]
    when: path == skinny && skinny_copies
    default: "skinny_can_box && waves >= 4 && skinny_teams == 1 ? engine : is_4_bit ? wave : block"
    help: what fills a ring of stages. The copy engine has one for each four waves
  ahead:
    values: [0, 1, 2, 4]
    when: path == skinny && skinny_copies && target.sm >= 90
    default: 2
    help: steps of each wave that go to the L2 while the previous kernel ends

let:
  # In bf16 and FP8 the hopper path is faster, unless it has to split k to fill the chip.
  skinny_suits: >
    n <= 1 << 26 &&
    (has_scales || !hopper_can ? m <= 32 : m <= 16 && n <= 32 * target.multiprocessors)
  skinny_copies: > # through shared memory
    target.wave == 32 && rows_are_whole && row_scales % 4 == 0 && row_bytes < 1 << 24 &&
    !shuffle_b && !shuffle_scales
  skinny_can_box: target.sm == 90 && has_scales && row_scales % 16 == 0
  skinny_lines: target.wave / 4
  skinny_native_fp8: "is_fnuz ? matrix_has_fnuz : matrix_has_fp8"
  skinny_native: format == bf16 || format == fp8 && skinny_native_fp8 || is_mx && matrix_has_scales
  skinny_chunks: >
    is_8_bit && (skinny_native ? matrix_has_scales : has_scales && skinny_copies) ? 2 : 1
  skinny_unit: 512 * skinny_chunks / element_bits
  skinny_unit_scales: "is_mx ? 4 : has_scales ? 8 : 0"
  skinny_row_bytes: 64 * skinny_chunks + skinny_unit_scales

  skinny_tile_m: max(skinny_lines, min(64, next_pow2(m)))
  # Of a tile's lines, this many fit when each of four waves has two stages.
  skinny_most_lines: "skinny_copies ? target.max_shared / (9 * skinny_row_bytes) - 2 : 128"
  skinny_tile_n: >
    n >= 56 * target.multiprocessors && (tile_m > 32 || tile_m + 64 <= skinny_most_lines) ? 64 :
    n >= 24 * target.multiprocessors && tile_m + 32 <= skinny_most_lines ? 32 : 16
  # On AMD a wave waits for all its loads before its next step. Unless it has codes to widen
  # meanwhile, a second stage only adds moves, and a longer step keeps more bytes on their way.
  skinny_only_waits: target.wave == 64 && skinny_native
  skinny_step_lines: (tile_m + min(tile_n, 64)) * skinny_chunks
  skinny_is_narrow: >
    skinny_copies && tile_n <= 32 && tile_m <= 16 && target.sm == 90 && skinny_chunks == 1
  skinny_tile_k: >
    skinny_unit * (skinny_is_narrow && !is_4_bit ? 2 :
    !skinny_only_waits || k < 16 * skinny_unit || skinny_step_lines > 128 ? 1 :
    k < 32 * skinny_unit || skinny_step_lines > 64 ? 2 : 4)
  skinny_round_fits: 17 * (tile_n + tile_m + 2) * skinny_row_bytes <= target.max_shared
  skinny_waves: "(skinny_copies ? tile_m > 32 || !skinny_round_fits : tile_m > 16) ? 4 : 8"
  skinny_stages: "skinny_only_waits ? 1 : skinny_is_narrow ? 3 : 2"
  skinny_split: 1
  skinny_order: 1
  skinny_uses_partials: split > 1 && !cluster_k

  skinny_wave_n: "tile_n <= 48 ? tile_n : tile_m > 32 ? 32 : 64"
  skinny_teams: tile_n / skinny_wave_n
  skinny_turns: waves / skinny_teams
  skinny_depth: tile_k / skinny_unit
  # Room for the next kernel's block, so that it can prefetch.
  skinny_occupancy: >
    target.sm >= 90 && skinny_copies && is_4_bit && tile_m <= 16 && waves == 8 &&
    17 * stages * skinny_depth * (tile_n + tile_m + 2) * skinny_row_bytes <= target.max_shared
    ? 2 : 0
  skinny_slices: skinny_depth * (skinny_wave_n + tile_m) / skinny_lines
  skinny_registers: >
    32 + tile_m * skinny_wave_n / target.wave +
    (skinny_copies ? 1 : stages) * skinny_slices * (4 * skinny_chunks + has_scales)

  skinny_crew: "copier == wave ? 1 : copier == block ? waves : 4"
  skinny_crew_units: "skinny_depth * (copier == wave ? 1 : skinny_crew / skinny_teams)"
  skinny_crew_rows: "(copier == wave ? skinny_wave_n : tile_n) + tile_m + 2" # with padding
  skinny_rings_bytes: >
    stages * waves / skinny_crew *
    (skinny_crew_units * (skinny_crew_rows * skinny_row_bytes + 16) + 32)
  skinny_shared: >
    max(4 * skinny_turns * tile_m * (tile_n + 4), skinny_copies ? skinny_rings_bytes : 0)
  skinny_code_words: 16 * skinny_chunks * skinny_crew_units
  skinny_scale_words: skinny_unit_scales / 4 * skinny_crew_units

  skinny_blocks: ceil_div(n, tile_n) * split * ceil_div(m, tile_m)
  skinny_rounds: ceil_div(k, split * skinny_turns * tile_k)
  skinny_stored_bytes: "skinny_uses_partials ? partial_bytes : c_bytes"
  skinny_cache_bytes: >
    skinny_stored_bytes + b_bytes * ceil_div(m, tile_m) + a_bytes * ceil_div(n, skinny_wave_n)
  skinny_work: >
    skinny_blocks * tile_m * tile_n * skinny_rounds * skinny_turns * tile_k *
    (skinny_native ? element_bits : 16) / 8
  skinny_instructions: >
    300 + skinny_rounds * (40 + skinny_slices * (skinny_native ? 6 : is_4_bit ? 70 : 40))
  skinny_waits: 2 + ceil_div(skinny_rounds, stages)

constants:
  skinny_is_native: skinny_native
  skinny_widens_to_f16: target.wave == 32 && !is_fnuz
  skinny_slice_chunks: skinny_chunks
  skinny_wave_rows: skinny_wave_n
  skinny_uses_rings: skinny_copies
  skinny_crew_waves: skinny_crew
  skinny_shared_bytes: skinny_shared
  skinny_cluster: "cluster_k ? split : 1"

constraints:
  - {require: path != skinny || m <= 1024, message: the skinny path is for m up to 1024}
  - require: >
      path != skinny || tile_m >= skinny_lines && tile_m <= 64 && tile_n <= 128 &&
      tile_n % skinny_wave_n == 0
    message: the skinny path's tiles have up to 64 rows and 128 columns, in whole instructions
  - require: >
      path != skinny || tile_k % skinny_unit == 0 && skinny_depth * skinny_chunks <= 8
    message: on the skinny path, tile_k is 1 to 8 times what one instruction's lanes load
  - require: path != skinny || is_pow2(waves) && waves % skinny_teams == 0
    message: the tile cannot be shared among that many waves
  - require: >
      path != skinny || (stages <= 2 || skinny_copies) && skinny_shared + 256 <= target.max_shared
    message: the skinny path has no room for that many stages
  - require: path != skinny || order == 1
    message: the skinny path has one order of tiles
  - require: >
      path != skinny || copier != engine ||
      skinny_can_box && waves >= 4 && skinny_teams == 1 && skinny_code_words <= 256
    message: >
      the copy engine needs sm_90, a multiple of 16 scales in a row, and four waves with the same
      columns

  - prefer: path != skinny || m <= 128 && (has_scales || !hopper_can || m <= 16)
  - prefer: path != skinny || tile_m == skinny_tile_m
  - prefer: path != skinny || tile_n >= min(32, skinny_tile_n) && (tile_n != 48 || !skinny_copies)
  - prefer: "path != skinny || waves >= 4 && skinny_depth <= (skinny_copies ? 2 : 4)"
  - prefer: "path != skinny || stages <= (skinny_only_waits ? 1 : 4)"
  - prefer: path != skinny || stages > 1 || !skinny_copies
  - prefer: >
      path != skinny || skinny_registers < 220 &&
      skinny_registers * waves * target.wave * max(1, occupancy) <= target.registers
  - prefer: >
      path != skinny ||
      split <= 4 && split != 3 && (split == 1 || skinny_blocks <= 2 * target.multiprocessors)
  - require: >
      path != skinny || occupancy <= max(1, (target.max_shared + 1024) / (skinny_shared + 1024))
    message: shared memory does not hold that many blocks
  - prefer: path != skinny || occupancy == 0 || occupancy * waves == 16 || occupancy * waves == 32
  - prefer: path != skinny || copier != block || !is_4_bit
  - prefer: path != skinny || copier != wave || is_4_bit || !skinny_copies

tensor_maps:
  a_codes: {of: a, dtype: u32, shape: [m, row_bytes / 4], box: [tile_m, skinny_code_words],
            l2_fetch: 256}
  b_codes: {of: b, dtype: u32, shape: [n, row_bytes / 4], box: [tile_n, skinny_code_words],
            l2_fetch: 256}
  a_scales: {of: a_scale, dtype: u32, shape: [m, row_scales / 4],
             box: [tile_m, skinny_scale_words], l2_fetch: 256}
  b_scales: {of: b_scale, dtype: u32, shape: [n, row_scales / 4],
             box: [tile_n, skinny_scale_words], l2_fetch: 256}

stages:
  - {entry: gemm_skinny, source: skinny/product.cu, when: path == skinny && copier != engine,
     grid: ["ceil_div(n, tile_n) * split", "ceil_div(m, tile_m)"], block: waves * target.wave,
     shared: skinny_shared, cluster: skinny_cluster, occupancy: occupancy, overlap: true,
     args: [a, b, a_scale, b_scale, a_factor, b_factor, bias, c, partials, m, n, k, split, ahead],
     cost: {bytes: a_bytes + b_bytes + skinny_stored_bytes, cache_bytes: skinny_cache_bytes,
            matrix: skinny_work, instructions: skinny_instructions, waits: skinny_waits,
            barriers: 2}}

  - {entry: gemm_skinny_boxes, source: skinny/boxes.cu, when: path == skinny && copier == engine,
     grid: ["ceil_div(n, tile_n) * split", "ceil_div(m, tile_m)"], block: waves * target.wave,
     shared: skinny_shared, cluster: skinny_cluster, occupancy: occupancy, overlap: true,
     args: [a_codes, a_scales, b_codes, b_scales, a, b, a_scale, b_scale, a_factor, b_factor, bias,
            c, partials, m, n, k, split, ahead],
     cost: {bytes: a_bytes + b_bytes + skinny_stored_bytes, cache_bytes: skinny_cache_bytes,
            matrix: skinny_work, instructions: skinny_instructions, waits: skinny_waits,
            barriers: 2}}
