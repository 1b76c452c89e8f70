# The path for sm_90: wgmma, fed by the copy engine.
params:
  cluster_n:
    values: [1, 2]
    when: path == hopper
    default: hopper_cluster_n
    help: blocks side by side that share their copies of a
  cluster_m:
    values: [1, 2]
    when: path == hopper && !has_scales
    default: hopper_cluster_m
    help: blocks above one another that share their copies of b
  depth:
    values: [2, 3, 4, 6, 8]
    when: path == hopper && has_scales
    default: hopper_depth
    help: steps of b that are on their way
  streams:
    values: [0, 1]
    when: path == hopper && !has_scales && m <= tile_m && cluster_m == 1
    default: m <= 64
    help: b is the first to leave the L2

let:
  # The default tile is as wide as leaves work for every multiprocessor, and then as short as takes
  # no more rounds of tiles. To split k costs more than short tiles do, up to a point.
  hopper_share: m * n / target.multiprocessors
  hopper_tile_n: >
    format == fp8 && hopper_share >= 22000 ? 256 :
    n <= 64 || !has_scales && hopper_share <= 9000 && n <= 64 * target.multiprocessors ? 64 : 128
  hopper_tallest: "format != fp8 ? 256 : hopper_tile_n == 256 ? 128 : 208"
  hopper_columns: ceil_div(n, hopper_tile_n)
  hopper_fewest_down: ceil_div(m, hopper_tallest)
  hopper_most_down: >
    round_up(hopper_fewest_down * hopper_columns, target.multiprocessors) / hopper_columns
  hopper_shortest: "has_scales ? (k < 4096 ? 64 : 96) : n > 22 * target.multiprocessors ? 9 : 48"
  hopper_tile_m: >
    round_up(ceil_div(m, max(hopper_fewest_down, min(hopper_most_down, m / hopper_shortest))), 16)
  hopper_tile_k: "has_scales ? 128 : (tile_m + tile_n <= 128 ? 2048 : 1024) / element_bits"
  hopper_waves: "tile_n == 64 ? 8 : tile_n == 192 ? 16 : 12"
  hopper_sharers: >
    min(target.multiprocessors / (ceil_div(m, tile_m) * ceil_div(n, tile_n)), k / 1024)
  hopper_split: "hopper_sharers >= 8 ? 8 : hopper_sharers >= 6 ? 6 : max(1, min(4, hopper_sharers))"
  hopper_order: 8
  hopper_occupancy: 1
  hopper_pairs_m: "!has_scales && ceil_div(m, tile_m) % 2 == 0"
  hopper_pairs_n: ceil_div(n, tile_n) % 2 == 0 && tile_m > 96
  hopper_cluster_n: "hopper_pairs_n && (!hopper_pairs_m || tile_m > tile_n && m > 1024) ? 2 : 1"
  hopper_cluster_m: "hopper_pairs_m && cluster_n == 1 ? 2 : 1"
  hopper_uses_partials: split > 1

  hopper_consumers: max(1, waves / 4 - 1)
  hopper_bands: tile_n / 64 / hopper_consumers
  hopper_registers: >
    hopper_bands * tile_m / 2 +
    (format == fp8 ? tile_m / 2 : has_scales ? hopper_bands * (44 + 2 * element_bits) : 0)
  hopper_stage_bytes: "has_scales ? 128 * tile_m : (tile_m + tile_n) * tile_k * element_bits / 8"
  hopper_round_bytes: "has_scales ? tile_n * (16 * element_bits + (is_mx ? 16 : 32)) : 0"
  hopper_stages: >
    min(8, (target.max_shared - 256 - (has_scales ? 16384 + 2 * hopper_round_bytes : 32768)) /
    hopper_stage_bytes)
  hopper_spare: target.max_shared - 256 - stages * hopper_stage_bytes
  hopper_depth: "hopper_spare - 32768 >= 4 * hopper_round_bytes ? 4 : 2"
  hopper_room: hopper_spare - depth * hopper_round_bytes
  hopper_box_rows: "tile_m % 64 == 0 ? 64 : tile_m % 32 == 0 ? 32 : 16"
  hopper_stores_boxes: sizeof(dtype) == 2 && c_is_aligned && split == 1
  hopper_boxes: >
    !hopper_stores_boxes ? 0 :
    min(hopper_bands * tile_m / hopper_box_rows, hopper_room / (hopper_consumers * 128 *
    hopper_box_rows))

  hopper_cluster: cluster_m * cluster_n
  hopper_down: round_up(ceil_div(m, tile_m), cluster_m)
  hopper_across: round_up(ceil_div(n, tile_n), cluster_n)
  hopper_tiles: hopper_down * hopper_across * split
  hopper_blocks: min(hopper_tiles, max(1, target.multiprocessors / hopper_cluster) * hopper_cluster)
  hopper_steps: ceil_div(k, tile_k)
  hopper_rounds: ceil_div(hopper_tiles, hopper_blocks)
  hopper_length: ceil_div(hopper_steps, split) * tile_k
  hopper_work: >
    hopper_rounds * hopper_blocks * tile_m * tile_n * hopper_length * (format == fp8 ? 1 : 2)
  hopper_stored_bytes: "split > 1 ? partial_bytes : c_bytes"
  hopper_cache_bytes: >
    hopper_stored_bytes + hopper_tiles * hopper_length / 8 *
    (tile_m / cluster_n * (has_scales ? 16 : element_bits) + tile_n / cluster_m * element_bits)
  hopper_instructions: >
    hopper_rounds * (hopper_bands * tile_m * (split > 1 ? 4 : 1) + hopper_length / 128 *
    (40 + hopper_bands * (has_scales ? 200 : format == fp8 ? tile_m / 2 : 0)))

constants:
  box_rows: hopper_box_rows
  boxes: hopper_boxes
  pocket_bytes: depth * hopper_round_bytes

constraints:
  - require: path != hopper || hopper_can
    message: >
      the hopper path needs sm_90, rows of whole 16 bytes (32 elements with scales), and no FNUZ
  - require: path != hopper || tile_m % 16 == 0
    message: on the hopper path, tile_m is a multiple of 16
  - require: path != hopper || tile_n % 64 == 0
    message: on the hopper path, tile_n is a multiple of 64
  - require: "path != hopper || (has_scales ? tile_k == 128 : tile_k * element_bits % 1024 == 0)"
    message: on the hopper path, tile_k is a multiple of 128 bytes, or 128 elements with scales
  - require: path != hopper || waves % 4 == 0 && waves >= 8 && tile_n % (64 * hopper_consumers) == 0
    message: on the hopper path, 4 waves copy, and each other 4 take a multiple of 64 columns
  - require: "path != hopper || hopper_registers <= (waves == 16 ? 132 : 208)"
    message: the tile's sums do not fit the registers
  - require: path != hopper || waves < 16 || tile_m <= 192
    message: with 16 waves, tile_m is at most 192
  - require: path != hopper || stages >= 2 && hopper_room >= 0
    message: the hopper path needs 2 stages or more, and they must fit shared memory
  - require: path != hopper || split <= hopper_steps
    message: each part of a split k needs a step
  - require: path != hopper || !hopper_stores_boxes || hopper_boxes > 0
    message: the stages leave no shared memory for the results
  - require: path != hopper || occupancy == 1
    message: the hopper path has one block in a multiprocessor
  - require: path != hopper || tile_m % (8 * cluster_n) == 0 && (cluster_m == 1 || cluster_n == 1)
    message: a cluster shares one operand, in parts of 8 rows

  - prefer: "!hopper_can || path != tiled"
  - prefer: path != hopper || tile_m == round_up(ceil_div(m, ceil_div(m, tile_m)), 16)
  - prefer: path != hopper || tile_m >= 48 || m <= 2 * tile_m
  - prefer: path != hopper || 256 * tile_m * tile_n >= min(m * n, 1 << 22)
  - prefer: path != hopper || waves > 8 || tile_n == 64
  - prefer: >
      path != hopper || stages >= 3 && (stages == 8 || hopper_room < hopper_stage_bytes + 32768)
  - prefer: path != hopper || tile_k * element_bits <= 2048
  - prefer: path != hopper || split == 1 || hopper_tiles <= target.multiprocessors
  - prefer: >
      path != hopper || 10 * hopper_tiles >= 7 * min(target.multiprocessors, n / 128 * k / 1024)
  - prefer: >
      path != hopper || hopper_rounds == 1 || 100 * hopper_tiles >= 75 * hopper_rounds *
      hopper_blocks
  - prefer: "path != hopper || (m <= 4 * tile_m ? order == 8 : order >= 4 && order <= 16)"
  - prefer: path != hopper || cluster_m == 1 || m > tile_m

workspace:
  wide_a: {dtype: bf16, shape: ["has_scales ? m : 1", "has_scales ? round_up(k, 128) : 64"]}

tensor_maps:
  a_boxes: {of: a, box: [tile_m / cluster_n, 1024 / element_bits], swizzle: 128, l2_fetch: 256}
  b_boxes: {of: b, box: [tile_n / cluster_m, 1024 / element_bits], swizzle: 128, l2_fetch: 256,
            when: "!has_scales"}
  c_boxes: {of: c, box: [hopper_box_rows, 64], swizzle: 128, when: hopper_stores_boxes}
  wide_a_boxes: {of: wide_a, box: [tile_m / cluster_n, 64], swizzle: 128, l2_fetch: 256}

stages:
  - entry: gemm_hopper
    source: hopper/product.cu
    when: path == hopper && !has_scales
    grid: hopper_blocks
    block: 32 * waves
    shared: target.max_shared - hopper_room + hopper_consumers * boxes * 128 * box_rows
    cluster: hopper_cluster
    occupancy: 1
    overlap: true
    args: [a_boxes, b_boxes, c_boxes, b, b_scale, a_factor, b_factor, bias, c, partials, m, n, k,
           order, split]
    cost: {bytes: a_bytes + b_bytes + hopper_stored_bytes, cache_bytes: hopper_cache_bytes,
           matrix: hopper_work, instructions: hopper_instructions, waits: 2, barriers: 2}

  - entry: gemm_widen_a
    source: hopper/widen_a.cu
    when: path == hopper && has_scales
    grid: ceil_div(m * round_up(k, 128), 32 * 256)
    block: 256
    overlap: true
    args: [a, a_scale, wide_a, m, k]
    cost: {bytes: a_bytes + 2 * m * k, instructions: 200, waits: 1, barriers: 1}

  - entry: gemm_hopper
    source: hopper/product.cu
    when: path == hopper && has_scales
    grid: hopper_blocks
    block: 32 * waves
    shared: target.max_shared - hopper_room + hopper_consumers * boxes * 128 * box_rows
    cluster: hopper_cluster
    occupancy: 1
    overlap: true
    args: [wide_a_boxes, b_boxes, c_boxes, b, b_scale, a_factor, b_factor, bias, c, partials, m, n,
           k, order, split]
    cost: {bytes: a_bytes + b_bytes + hopper_stored_bytes, cache_bytes: hopper_cache_bytes,
           matrix: hopper_work, instructions: hopper_instructions, waits: 2, barriers: 2}
