# Chooses each token's experts, and sorts the pairs by expert. groups.cuh describes the result.

params:
  route_apart:
    values: [0, 1]
    when: is_grouped
    default: "!routes_in_one_block"
    help: tokens are routed by many blocks, in a launch before the one that groups them
  # These two are not searched. As params, they let a variant be verified with fewer experts.
  router_held:
    values: [0, 1, 2, 4, 8, 16, 32]
    default: usual_held
    help: logits that a lane keeps; with 0, it reads them again for each choice
  route_threads:
    values: [256, 1024]
    when: is_grouped && !route_apart
    default: usual_route_threads
    help: in the one block that routes and groups

let:
  logits_in_lane: next_pow2(ceil_div(experts, target.wave))
  most_held: "dtype == f32 ? 8 : 32"
  usual_held: "logits_in_lane <= most_held ? logits_in_lane : 0"
  routes_in_one_block: pairs <= 4096 && tokens * max(4, logits_in_lane) <= 256
  most_tiles: >
    min((pairs + min(experts, pairs) * (tile_m - 1)) / tile_m, experts * ceil_div(tokens, tile_m))
  likely_tiles: experts_hit * (mean_rows / tile_m + 1)
  tile_granule: min(16, tile_m & -tile_m)
  route_instructions: 80 + 20 * logits_in_lane + top_k * (12 + 2 * logits_in_lane)
  usual_route_threads: "tokens <= 256 / target.wave && experts <= 256 ? 256 : 1024"
  group_bands: ceil_div(experts, route_threads)

constraints:
  - require: router_held == 0 || router_held >= logits_in_lane && router_held <= most_held
    message: router_held must be 0, or hold every expert in a wave; with f32 it is at most 8
  - prefer: router_held == usual_held
  - prefer: "!is_grouped || route_apart || route_threads == usual_route_threads"
  - require: "!is_grouped || route_apart || pairs <= 4096"
    message: one block routes at most 4096 pairs
  - prefer: >
      !is_grouped || route_apart == !routes_in_one_block ||
      tokens > 8 && tokens <= 64 && (route_apart || pairs <= 4096)

workspace:
  pair_experts: {dtype: u16, shape: [pairs]}
  pair_weights: {dtype: f32, shape: [pairs]}
  pair_rows: {dtype: u32, shape: [pairs]}
  row_tokens: {dtype: u32, shape: [pairs]}
  tiles: {dtype: u32, shape: [most_tiles, 4]}
  tile_count: {dtype: u32, shape: 3}

stages:
  - entry: moe_route_and_group
    source: routing/route_and_group.cu
    when: is_grouped && !route_apart
    grid: 1
    block: route_threads
    shared: round_up(2 * pairs, 16)
    overlap: true
    args: [router_logits, router_weights, pair_experts, pair_weights, pair_rows, row_tokens, tiles,
           tile_count, tokens, experts, top_k, tile_m, tile_granule, most_tiles]
    cost:
      bytes: tokens * experts * sizeof(dtype) + 14 * pairs
      instructions: >
        ceil_div(tokens * target.wave, route_threads) * route_instructions + 250 * group_bands
      waits: ceil_div(tokens * target.wave, route_threads)
      barriers: group_bands * (3 + 3 * ceil_div(tokens, 32))
  - entry: moe_route
    source: routing/route.cu
    when: is_grouped && route_apart
    grid: ceil_div(tokens, 4)
    block: 4 * target.wave
    overlap: true
    args: [router_logits, router_weights, pair_experts, pair_weights, tokens, experts, top_k]
    cost: {bytes: tokens * experts * sizeof(dtype) + 6 * pairs, instructions: route_instructions,
           waits: 1, barriers: 0}
  - entry: moe_group
    source: routing/group.cu
    when: is_grouped && route_apart
    grid: min(ceil_div(tokens, 32), target.multiprocessors)
    block: 1024
    overlap: true
    args: [pair_experts, pair_rows, row_tokens, tiles, tile_count, tokens, experts, top_k, tile_m,
           tile_granule, most_tiles]
    cost:
      bytes: 10 * pairs
      cache_bytes: 2 * pairs * min(ceil_div(tokens, 32), target.multiprocessors)
      instructions: ceil_div(experts, 1024) * (250 + pairs / 200)
      waits: 2 + pairs / 16384
      barriers: ceil_div(experts, 1024) * (3 + 3 * ceil_div(tokens, 32 * target.multiprocessors))
