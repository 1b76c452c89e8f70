# The path for small m, which is bound by reading b. Its waves take the steps of k in turn.

params:
  skinny_cluster:
    values: [0, 1]
    when: path == skinny && split > 1 && split <= target.max_cluster
    default: 1
    help: the blocks of a split add their sums as a cluster, not in a second launch
  skinny_ahead:
    values: [0, 1, 2, 3, 4, 6]
    when: path == skinny && target.vendor == nvidia
    default: 0
    help: steps of each wave that are fetched into the L2 before they are loaded
  skinny_early:
    values: [0, 1, 2, 3, 4, 6, 1000]
    when: path == skinny && target.vendor == nvidia
    default: 3
  skinny_granule:
    values: [128, 64, 32]
    when: path == skinny && skinny_ahead > 0
    default: 128

let:
  skinny_suits: m <= 32 && n <= 1 << 26
  skinny_lines: target.wave / 4
  skinny_native_fp8: "is_fnuz ? matrix_has_fnuz : matrix_has_fp8"
  skinny_native: format == bf16 || format == fp8 && skinny_native_fp8 || is_mx && matrix_has_scales
  skinny_chunks: "is_8_bit && skinny_native && matrix_has_scales ? 2 : 1"
  skinny_unit: 512 * skinny_chunks / element_bits

  skinny_tile_m: "max(skinny_lines, min(64, next_pow2(m)))"
  skinny_tile_n: "n >= 56 * target.multiprocessors ? 64 : n >= 24 * target.multiprocessors ? 32 : 16"
  skinny_tile_k: skinny_unit
  skinny_waves: "tile_m > 16 ? 4 : 8"
  skinny_stages: 2
  skinny_split: 1
  skinny_order: 1
  skinny_occupancy: 0
  skinny_uses_partials: split > 1 && !skinny_cluster

  skinny_wave_n: "tile_n <= 48 ? tile_n : tile_m > 32 ? 32 : 64"
  skinny_teams: tile_n / skinny_wave_n
  skinny_turns: waves / skinny_teams
  skinny_depth: tile_k / skinny_unit
  skinny_slices: skinny_depth * (skinny_wave_n + tile_m) / skinny_lines
  skinny_registers: >
    32 + tile_m * skinny_wave_n / target.wave + stages * skinny_slices * (4 * skinny_chunks + has_scales)
  skinny_blocks: ceil_div(n, tile_n) * split * ceil_div(m, tile_m)
  skinny_rounds: ceil_div(k, split * skinny_turns * tile_k)

constants:
  skinny_is_native: skinny_native
  skinny_widens_to_f16: target.wave == 32 && !is_fnuz
  skinny_slice_chunks: skinny_chunks
  skinny_wave_rows: skinny_wave_n
  skinny_cluster_size: "skinny_cluster ? split : 1"

constraints:
  - {require: path != skinny || m <= 1024, message: the skinny path is for m up to 1024}
  - path != skinny || tile_m >= skinny_lines && tile_m <= 64
  - path != skinny || tile_n <= 128 && tile_n % skinny_wave_n == 0
  - path != skinny || tile_k % skinny_unit == 0 && skinny_depth <= 8
  - path != skinny || waves % skinny_teams == 0
  - path != skinny || stages <= 2
  - path != skinny || order == 1
  - prefer: path != skinny || m <= 128
  - prefer: path != skinny || tile_m == skinny_tile_m
  - prefer: path != skinny || waves >= 4 && skinny_depth <= 4
  - prefer: path != skinny || skinny_registers * waves * target.wave * max(1, occupancy) <= target.registers && skinny_registers < 220
  - prefer: path != skinny || split <= 4 && split != 3 && (split == 1 || skinny_blocks <= 2 * target.multiprocessors)
  - prefer: path != skinny || occupancy == 0 || occupancy * waves == 16 || occupancy * waves == 32

stages:
  - {entry: gemm_skinny, source: skinny.cu, when: path == skinny,
     grid: ["ceil_div(n, tile_n) * split", "ceil_div(m, tile_m)"], block: waves * target.wave,
     shared: 4 * skinny_turns * tile_m * (tile_n + 4), cluster: skinny_cluster_size,
     occupancy: occupancy, overlap: true,
     args: [a, b, a_scale, b_scale, a_factor, b_factor, bias, c, partials, m, n, k, split,
            skinny_ahead, skinny_early, skinny_granule]}
