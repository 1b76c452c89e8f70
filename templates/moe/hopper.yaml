# The path for sm_90: a grouped product on wgmma, fed by the copy engine, in hopper/.
params:
  fc1_gathers:
    values: [0, 1]
    when: path == hopper && is_float
    default: mean_rows <= 256
    help: fc1 fetches its rows from x, with no stage that sorts them first
  fc1_cluster:
    values: [1, 2]
    when: path == hopper && !fc1_gathers
    default: 1
    help: blocks that share their copies of the activations
  fc2_cluster: {values: [1, 2], when: path == hopper, default: 1}

let:
  hopper_can: >
    target.sm == 90 && dtype != f32 && (is_float || hidden % 64 == 0 && inter % 64 == 0) &&
    (pairs / 16 + experts) * ceil_div(max(fc1_n, hidden), 64) < 1 << 31 && fc1_bytes < 1 << 40
  # The default tile holds all the rows of nearly every expert, as far as registers allow.
  hopper_rows: min(tokens, mean_rows + 4 * isqrt(mean_rows) + 8)
  hopper_tile_m: >
    hopper_rows <= 16 ? 16 : hopper_rows <= 192 ? round_up(hopper_rows, 32) : is_float ? 192 : 256
  hopper_box: "tile_m <= 64 ? 16 : 32"
  hopper_halves: "layout == chunked ? 2 : 1"
  # Of a row of weights in shared memory: a slab, or a round of 128 codes.
  hopper_row_bytes: "is_float ? 128 : 16 * code_bits"
  hopper_row_items: "is_float ? 64 : hopper_row_bytes"
  hopper_blocks: "block_size ? ceil_div(128, block_size) : 1"
  # What a thread needs beside its sums.
  hopper_registers: "tile_m / 2 + (is_float ? 48 : 64)"
  hopper_fits_twice: "!is_float && weight_type != int8 && tile_m == 16" # with no spill
  hopper_decoding: "is_float ? 0 : code_bits == 8 ? 260 : 200"
  hopper_width: round_up(ceil_div(pairs, likely_tiles) + 4, 16)

  hopper_fc1_tile_n: >
    !is_float ? 128 : experts_hit * fc1_n < 256 * target.multiprocessors && tile_m <= 64 ? 64 :
    tile_m > 128 && tile_m <= 192 ? 192 : 128
  hopper_fc1_tile_k: "fc1_tile_n == 64 || !is_float && tile_m <= 128 ? 128 : 64"
  hopper_fc1_occupancy: "hopper_fits_twice && fc1_tile_n <= 128 ? 2 : 1"
  hopper_fc1_groups: max(1, fc1_tile_n / 64)
  hopper_fc1_paired: is_integer && hopper_blocks > 1 && fc1_blocks % 2 == 0
  hopper_fc1_stage: "2 * fc1_tile_k * (tile_m + (is_float ? fc1_tile_n : 0))"
  hopper_fc1_round: >
    is_float ? 0 : round_up(fc1_tile_n * (hopper_row_bytes +
    hopper_blocks * (is_fp8 ? 4 : hopper_fc1_paired ? 6 : 8)), 1024)
  # Shared memory goes to the stages, then to the rounds, and what is left to the outboxes.
  hopper_fc1_most: (target.max_shared + 1024) / max(1, fc1_occupancy) - 1024
  hopper_fc1_room: hopper_fc1_most - 512 - 4096 * hopper_fc1_groups
  hopper_fc1_depth: >
    min(8, hopper_fc1_room / (hopper_fc1_stage + hopper_fc1_round * fc1_tile_k / 128))
  hopper_fc1_spare: hopper_fc1_room - hopper_fc1_depth * hopper_fc1_stage
  hopper_fc1_ahead: "is_float ? 0 : min(12, hopper_fc1_spare / hopper_fc1_round)"
  hopper_fc1_left: hopper_fc1_spare - hopper_fc1_ahead * hopper_fc1_round
  hopper_fc1_outbox: min(ceil_div(tile_m, 32), 1 + hopper_fc1_left / (4096 * hopper_fc1_groups))
  hopper_fc1_columns: round_up(ceil_div(fc1_n, fc1_tile_n), fc1_cluster)
  hopper_fc1_resident: max(1, fc1_occupancy * target.multiprocessors / fc1_cluster) * fc1_cluster
  hopper_fc1_jobs: likely_tiles * hopper_fc1_columns
  hopper_fc1_turns: ceil_div(hopper_fc1_jobs, hopper_fc1_resident)

  hopper_fc2_tile_n: >
    !is_float ? 128 : experts_hit * hidden < 256 * target.multiprocessors && tile_m <= 64 ? 64 :
    tile_m > 128 && tile_m <= 192 ? 192 : 128
  hopper_fc2_tile_k: "fc2_tile_n == 64 || !is_float && tile_m <= 128 ? 128 : 64"
  hopper_fc2_occupancy: "hopper_fits_twice && fc2_tile_n <= 128 ? 2 : 1"
  hopper_fc2_groups: max(1, fc2_tile_n / 64)
  hopper_fc2_paired: is_integer && hopper_blocks > 1 && fc2_blocks % 2 == 0
  hopper_fc2_stage: "2 * fc2_tile_k * (tile_m + (is_float ? fc2_tile_n : 0))"
  hopper_fc2_round: >
    is_float ? 0 : round_up(fc2_tile_n * (hopper_row_bytes +
    hopper_blocks * (is_fp8 ? 4 : hopper_fc2_paired ? 6 : 8)), 1024)
  # Shared memory goes to the stages, then to the rounds, and what is left to the outboxes.
  hopper_fc2_most: (target.max_shared + 1024) / max(1, fc2_occupancy) - 1024
  hopper_fc2_room: hopper_fc2_most - 512 - 4096 * hopper_fc2_groups
  hopper_fc2_depth: >
    min(8, hopper_fc2_room / (hopper_fc2_stage + hopper_fc2_round * fc2_tile_k / 128))
  hopper_fc2_spare: hopper_fc2_room - hopper_fc2_depth * hopper_fc2_stage
  hopper_fc2_ahead: "is_float ? 0 : min(12, hopper_fc2_spare / hopper_fc2_round)"
  hopper_fc2_left: hopper_fc2_spare - hopper_fc2_ahead * hopper_fc2_round
  hopper_fc2_outbox: min(ceil_div(tile_m, 32), 1 + hopper_fc2_left / (4096 * hopper_fc2_groups))
  hopper_fc2_columns: round_up(ceil_div(hidden, fc2_tile_n), fc2_cluster)
  hopper_fc2_resident: max(1, fc2_occupancy * target.multiprocessors / fc2_cluster) * fc2_cluster
  hopper_fc2_jobs: likely_tiles * hopper_fc2_columns
  hopper_fc2_turns: ceil_div(hopper_fc2_jobs, hopper_fc2_resident)

constants:
  hopper_box_rows: hopper_box
  hopper_streams: is_float && tile_m <= 32 # the weights are the first to leave the L2
  hopper_fc1_stages: hopper_fc1_depth
  hopper_fc1_rounds: hopper_fc1_ahead
  hopper_fc1_outbox_rows: 32 * hopper_fc1_outbox
  hopper_fc1_pairs_scales: hopper_fc1_paired
  hopper_fc2_stages: hopper_fc2_depth
  hopper_fc2_rounds: hopper_fc2_ahead
  hopper_fc2_outbox_rows: 32 * hopper_fc2_outbox
  hopper_fc2_pairs_scales: hopper_fc2_paired

constraints:
  - require: path != hopper || hopper_can
    message: >-
      the hopper path needs sm_90, dtype f16 or bf16, and with quantised weights a hidden and an
      inter that are multiples of 64
  - require: path != hopper || tile_m % hopper_box == 0
    message: on the hopper path, tile_m is 16 or a multiple of 32
  - require: path != hopper || is_float || activation != swiglu || fc1_tile_n % 128 == 0
    message: on the hopper path, quantised weights with SwiGLU need an fc1_tile_n of 128 or 256
  - prefer: "!hopper_can || path != tiled"
  - prefer: path != hopper || 2 * tile_m > hopper_tile_m && tile_m <= 2 * hopper_tile_m

  - require: path != hopper || fc1_tile_n % 64 == 0 && (fc1_tile_k == 64 || fc1_tile_k == 128)
    message: on the hopper path, fc1_tile_n is a multiple of 64, and fc1_tile_k is 64 or 128
  - require: path != hopper || fc1_occupancy == 1 || fc1_occupancy == 2 && fc1_tile_n <= 128
    message: on the hopper path, fc1_occupancy is 1, or 2 with an fc1_tile_n of up to 128
  - require: >
      path != hopper || hopper_registers <=
      (fc1_occupancy == 2 ? 80 : fc1_tile_n == 256 ? 112 : fc1_tile_n == 192 ? 160 : 232)
    message: fc1's sums do not fit the registers
  - require: path != hopper || hopper_fc1_depth >= 2 && (is_float || hopper_fc1_ahead >= 2)
    message: shared memory does not hold two stages of fc1
  - prefer: path != hopper || hopper_fc1_depth >= 3 && (fc1_tile_n > 64 || tile_m <= 64)
  - prefer: path != hopper || fc1_cluster == 1 || tile_m > 128
  - prefer: path != hopper || !is_float || fc1_occupancy == 1

  - require: path != hopper || fc2_tile_n % 64 == 0 && (fc2_tile_k == 64 || fc2_tile_k == 128)
    message: on the hopper path, fc2_tile_n is a multiple of 64, and fc2_tile_k is 64 or 128
  - require: path != hopper || fc2_occupancy == 1 || fc2_occupancy == 2 && fc2_tile_n <= 128
    message: on the hopper path, fc2_occupancy is 1, or 2 with an fc2_tile_n of up to 128
  - require: >
      path != hopper || hopper_registers <=
      (fc2_occupancy == 2 ? 80 : fc2_tile_n == 256 ? 112 : fc2_tile_n == 192 ? 160 : 232)
    message: fc2's sums do not fit the registers
  - require: path != hopper || hopper_fc2_depth >= 2 && (is_float || hopper_fc2_ahead >= 2)
    message: shared memory does not hold two stages of fc2
  - prefer: path != hopper || hopper_fc2_depth >= 3 && (fc2_tile_n > 64 || tile_m <= 64)
  - prefer: path != hopper || fc2_cluster == 1 || tile_m > 128
  - prefer: path != hopper || !is_float || fc2_occupancy == 1

tensor_maps:
  x_boxes: {of: results, box: [hopper_box, 64], swizzle: 128, l2_fetch: 256, when: "!fc1_gathers"}
  h_boxes: {of: h, box: [hopper_box, 64], swizzle: 128, l2_fetch: 256}
  fc1_boxes:
    of: fc1_weight
    shape: [experts, hopper_halves, fc1_n / hopper_halves, hidden / codes_in_item]
    box: [1, hopper_halves, "(is_float ? 64 : fc1_tile_n) / hopper_halves", hopper_row_items]
    swizzle: hopper_row_bytes
    l2_fetch: 256
  fc2_boxes:
    of: fc2_weight
    shape: [experts, 1, hidden, inter / codes_in_item]
    box: [1, 1, "is_float ? 64 : fc2_tile_n", hopper_row_items]
    swizzle: hopper_row_bytes
    l2_fetch: 256

stages:
  - entry: moe_hopper_gather
    source: hopper/gather.cu
    when: path == hopper && !fc1_gathers
    grid: [tokens, "ceil_div(hidden, 8 * 128)"]
    block: 128
    overlap: true
    args: [x, pair_rows, results, hidden, top_k]
    cost: {bytes: x_bytes + results_bytes, instructions: 40 + 8 * top_k, waits: 1, barriers: 0}
  - entry: moe_hopper_fc1
    source: hopper/fc1.cu
    when: path == hopper
    grid: min(most_tiles * hopper_fc1_columns, hopper_fc1_resident)
    block: 128 * (hopper_fc1_groups + 1)
    shared: hopper_fc1_most - hopper_fc1_left + 4096 * hopper_fc1_groups * (hopper_fc1_outbox - 1)
    cluster: fc1_cluster
    occupancy: fc1_occupancy
    overlap: true
    args: [x_boxes, fc1_boxes, fc1_scale, fc1_zero_point, fc1_bias, tiles, tile_count, x,
           row_tokens, h, hidden, inter, alpha, beta, limit]
    cost:
      bytes: "experts_hit * fc1_bytes + (fc1_gathers ? x_bytes : results_bytes) + h_bytes"
      cache_bytes: >
        likely_tiles * fc1_bytes + results_bytes * hopper_fc1_columns / fc1_cluster + h_bytes
      matrix: 2 * hopper_fc1_jobs * hopper_width * fc1_tile_n * round_up(hidden, fc1_tile_k)
      instructions: >
        hopper_fc1_turns * (100 + 8 * hopper_width + hidden * 40 / fc1_tile_k +
        hidden * hopper_decoding / 128)
      waits: 4
      barriers: 2 * hopper_fc1_turns
  - entry: moe_hopper_fc2
    source: hopper/fc2.cu
    when: path == hopper
    grid: min(most_tiles * hopper_fc2_columns, hopper_fc2_resident)
    block: 128 * (hopper_fc2_groups + 1)
    shared: hopper_fc2_most - hopper_fc2_left + 4096 * hopper_fc2_groups * (hopper_fc2_outbox - 1)
    cluster: fc2_cluster
    occupancy: fc2_occupancy
    overlap: true
    args: [h_boxes, fc2_boxes, fc2_scale, fc2_zero_point, tiles, tile_count, results, hidden, inter]
    cost:
      bytes: experts_hit * fc2_bytes + h_bytes + results_bytes
      cache_bytes: >
        likely_tiles * fc2_bytes + h_bytes * hopper_fc2_columns / fc2_cluster + results_bytes
      matrix: 2 * hopper_fc2_jobs * hopper_width * fc2_tile_n * round_up(inter, fc2_tile_k)
      instructions: >
        hopper_fc2_turns * (100 + 2 * hopper_width + inter * 40 / fc2_tile_k +
        inter * hopper_decoding / 128)
      waits: 4
      barriers: 2 * hopper_fc2_turns
