# The path for a few rows of each expert, in skinny/. The names with `few` also serve gemv.yaml.
# Here a product's `stages` are the runs of 64 bytes that a wave loads from each row at a time.

params:
  fc1_staged:
    values: [0, 1]
    when: is_few
    default: few_fc1_staged
    help: whole rows of activations wait in shared memory
  fc2_staged: {values: [0, 1], when: is_few, default: few_fc2_staged}

let:
  skinny_tile_m: "max(target.wave / 4, mean_rows <= 5 ? 8 : mean_rows <= 12 ? 16 : 32)"
  skinny_suits: mean_rows <= 12 && pairs * max(fc1_n, hidden) < 1 << 26
  skinny_beats_hopper: >
    skinny_suits && mean_rows <= 5 && (code_bits < 8 || !is_float && pairs <= 64)

  few_unit: 512 / code_bits
  few_parts: "dtype == f32 ? 2 : 16 / code_bits"
  few_token_rows: "path == gemv ? target.wave / 4 : max(target.wave / 4, tile_m)"
  few_tiles: "path == gemv ? pairs : likely_tiles"
  few_unit_instructions: >
    (is_float ? 6 : code_bits == 2 ? 100 : 55) * 64 / target.wave +
    4 * few_parts * few_token_rows / target.wave
  few_fc1_rows: "path == gemv ? 1 : tile_m"
  few_fc2_columns: max(4, min(32, fc2_tile_n / next_pow2(top_k))) # of a block of gemv
  few_fc2_rows: "path == gemv ? min(top_k, fc2_tile_n / few_fc2_columns) : tile_m"
  # Blocks that stay for the whole launch keep their activations in shared memory.
  skinny_stays: path == skinny && !is_float && tile_m <= 8 && target.wave == 32
  skinny_room: min(48 << 10, target.max_shared / 4)

  few_fc1_units: ceil_div(hidden, few_unit)
  few_fc1_pitch: 16 * (4 * few_parts * few_fc1_units | 4) # of a staged row
  skinny_fc1_stays: skinny_stays && tile_m * few_fc1_pitch <= skinny_room
  few_fc1_tile_n: "is_float || path == gemv ? 16 : skinny_fc1_stays && few_fc1_units < 16 ? 64 : 32"
  few_fc1_waves: "skinny_fc1_stays || few_fc1_units >= 16 && (is_float || path == skinny) ? 8 : 4"
  few_fc1_stages: "few_fc1_units >= 32 ? 4 : few_fc1_units > 16 ? 3 : 2"
  few_fc1_staged: skinny_fc1_stays || path == gemv && hidden * sizeof(dtype) <= 16 << 10
  few_fc1_occupancy: "skinny_fc1_stays && fc1_waves == 8 ? 2 + (fc1_stages == 2) : 0"

  few_fc2_units: ceil_div(inter, few_unit)
  few_fc2_pitch: 16 * (4 * few_parts * few_fc2_units | 4) # of a staged row
  skinny_fc2_stays: skinny_stays && tile_m * few_fc2_pitch <= skinny_room
  few_fc2_tile_n: >
    is_float && (path == skinny || top_k <= 4) ? 16 :
    skinny_fc2_stays && few_fc2_units < 16 ? 64 : 32
  # Short rows get fewer waves if the blocks would not all be resident.
  gemv_fc2_is_crowded: >
    !is_float && few_fc2_units < 16 &&
    tokens * ceil_div(hidden, few_fc2_columns) > 4 * target.multiprocessors
  few_fc2_waves: >
    path == gemv ? min(16, fc2_tile_n / (gemv_fc2_is_crowded ? 8 : 4)) :
    skinny_fc2_stays || few_fc2_units >= 16 ? 8 : 4
  few_fc2_stages: >
    path == gemv && !is_float ? 2 + (few_fc2_units > 8) :
    few_fc2_units >= 32 ? 4 : skinny_fc2_stays && few_fc2_units > 16 ? 3 : 2
  few_fc2_staged: skinny_fc2_stays
  few_fc2_occupancy: "skinny_fc2_stays && fc2_waves == 8 ? 2 + (fc2_stages == 2) : 0"

  few_fc1_turns: fc1_waves * 16 / fc1_tile_n
  few_fc1_rounds: ceil_div(few_fc1_units, few_fc1_turns * fc1_stages)
  few_fc1_token_bytes: few_fc1_rows * few_fc1_pitch
  few_fc1_shared: >
    4 * few_fc1_turns * few_token_rows * (fc1_tile_n + 4) + fc1_staged * few_fc1_token_bytes
  skinny_fc1_pieces: most_tiles * ceil_div(fc1_n, fc1_tile_n)
  skinny_fc1_blocks: >
    fc1_occupancy ? min(fc1_occupancy * target.multiprocessors, skinny_fc1_pieces) :
    skinny_fc1_pieces
  few_fc1_matrix: few_tiles * fc1_n * few_fc1_units * few_parts * 64 * few_token_rows
  few_fc1_instructions: 300 + few_fc1_rounds * (20 + fc1_stages * few_unit_instructions)

  few_fc2_turns: fc2_waves * 16 / fc2_tile_n
  few_fc2_rounds: ceil_div(few_fc2_units, few_fc2_turns * fc2_stages)
  few_fc2_token_bytes: few_fc2_rows * few_fc2_pitch
  few_fc2_shared: >
    4 * few_fc2_turns * few_token_rows * (fc2_tile_n + 4) + fc2_staged * few_fc2_token_bytes
  skinny_fc2_pieces: most_tiles * ceil_div(hidden, fc2_tile_n)
  skinny_fc2_blocks: >
    fc2_occupancy ? min(fc2_occupancy * target.multiprocessors, skinny_fc2_pieces) :
    skinny_fc2_pieces
  few_fc2_matrix: few_tiles * hidden * few_fc2_units * few_parts * 64 * few_token_rows
  few_fc2_instructions: 300 + few_fc2_rounds * (20 + fc2_stages * few_unit_instructions)

# With k known, a wave's loads need few guards and few registers for their addresses.
constants:
  few_hidden: hidden
  few_inter: inter

constraints:
  - require: path != skinny || tile_m <= 32 && is_pow2(tile_m)
    message: the skinny path takes a tile_m of 4, 8, 16 or 32
  - prefer: >
      path != skinny ||
      mean_rows <= 32 && (tile_m == skinny_tile_m || 2 * tile_m == skinny_tile_m)

  - require: >
      !is_few || is_pow2(fc1_tile_n) && fc1_tile_n <= 128 && is_pow2(fc1_waves) &&
      few_fc1_turns >= 1
    message: gemv and skinny take an fc1_tile_n of 16, 32, 64 or 128, and a wave for each 16
  - {require: path != skinny || skinny_fc1_pieces < 1 << 31, message: fc1 has too many tiles}
  - prefer: "!is_few || fc1_tile_n <= 64 && (fc1_waves == 4 || fc1_waves == 8)"
  - prefer: "!is_few || fc1_stages != 5"
  - prefer: >
      !is_few || fc1_occupancy == 0 || skinny_fc1_stays && fc1_staged && fc1_waves == 8 &&
      (fc1_occupancy == 2 || fc1_occupancy == 3 && fc1_stages <= 3)
  - prefer: "!is_few || few_fc1_turns == 1 || (few_fc1_turns - 1) * fc1_stages < few_fc1_units"
  # Loads that are on their way need the part of the cache that shared memory leaves.
  - prefer: "!is_few || !fc1_staged || few_fc1_token_bytes <= fc1_waves * (6 << 10)"

  - require: >
      !is_few || is_pow2(fc2_tile_n) && fc2_tile_n <= 128 && is_pow2(fc2_waves) &&
      few_fc2_turns >= 1
    message: gemv and skinny take an fc2_tile_n of 16, 32, 64 or 128, and a wave for each 16
  - {require: path != skinny || skinny_fc2_pieces < 1 << 31, message: fc2 has too many tiles}
  - prefer: "!is_few || fc2_tile_n <= 64 && (fc2_waves == 4 || fc2_waves == 8)"
  - prefer: "!is_few || fc2_stages != 5"
  - prefer: >
      !is_few || fc2_occupancy == 0 || skinny_fc2_stays && fc2_staged && fc2_waves == 8 &&
      (fc2_occupancy == 2 || fc2_occupancy == 3 && fc2_stages <= 3)
  - prefer: "!is_few || few_fc2_turns == 1 || (few_fc2_turns - 1) * fc2_stages < few_fc2_units"
  # Loads that are on their way need the part of the cache that shared memory leaves.
  - prefer: "!is_few || !fc2_staged || few_fc2_token_bytes <= fc2_waves * (6 << 10)"

stages:
  - entry: moe_skinny_fc1
    source: skinny/fc1.cu
    when: path == skinny
    grid: skinny_fc1_blocks
    block: fc1_waves * target.wave
    shared: few_fc1_shared
    occupancy: fc1_occupancy
    overlap: true
    args: [x, fc1_weight, fc1_scale, fc1_zero_point, fc1_bias, row_tokens, tiles, tile_count, h,
           alpha, beta, limit]
    cost:
      bytes: experts_hit * fc1_bytes + x_bytes + h_bytes
      matrix: few_fc1_matrix
      instructions: few_fc1_instructions
      waits: 2 + few_fc1_rounds
      barriers: 1 + fc1_staged
  - entry: moe_skinny_fc2
    source: skinny/fc2.cu
    when: path == skinny
    grid: skinny_fc2_blocks
    block: fc2_waves * target.wave
    shared: few_fc2_shared
    occupancy: fc2_occupancy
    overlap: true
    args: [h, fc2_weight, fc2_scale, fc2_zero_point, tiles, tile_count, results]
    cost:
      bytes: experts_hit * fc2_bytes + h_bytes + results_bytes
      matrix: few_fc2_matrix
      instructions: few_fc2_instructions
      waits: 2 + few_fc2_rounds
      barriers: 1 + fc2_staged
