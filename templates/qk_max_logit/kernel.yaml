name: qk_max_logit
summary: The largest attention logit of each head, without storing the logits.

options:
  dtype: {values: [f16, bf16], default: bf16}
  mask: {values: [none, causal, causal_bottom_right], default: causal}
  layout: {values: [bshd, sbhd], default: bshd, help: sbhd swaps the first two axes of q and k}
  accumulate: {values: [0, 1], default: 0, help: keep a running maximum in max_logit}

dims:
  batch: {max: 0x7fffffff}
  seq_q: {max: 0x7fffffff}
  seq_kv: {max: 0x7fffffff}
  heads: {max: 0x7fffffff}
  kv_heads: {max: 0x7fffffff, default: heads}
  head_dim: {min: 8, max: 576, help: "a multiple of 8; for MLA, with the rotary part"}

scalars:
  scale: {default: {base: head_dim, power: -0.5}, above: 0}

tensors:
  q: {dtype: dtype, shape: ["layout == bshd ? batch : seq_q", "layout == bshd ? seq_q : batch",
      heads, head_dim], align: 16}
  k: {dtype: dtype, shape: ["layout == bshd ? batch : seq_kv", "layout == bshd ? seq_kv : batch",
      kv_heads, head_dim], align: 16}
  max_logit: {dtype: f32, shape: [heads], role: inout, read_when: accumulate}

# Each path's part gives the defaults, and says which values it takes.
params:
  path: {values: [tiled, hopper], default: "hopper_suits ? hopper : tiled"}
  pack:
    values: [1, 2, 4, 8, 16, 32, 64, 128]
    default: "queries * even_pack >= 256 ? even_pack : whole_pack"
    help: heads of a group that share a tile's rows
  tile_m:
    values: [16, 32, 64, 128, 192, 256]
    default: "path == hopper ? hopper_tile_m : tiled_tile_m"
    help: "rows of a tile: queries times pack"
  tile_n:
    values: [32, 64, 96, 128, 192, 256]
    default: "path == hopper ? hopper_tile_n : tiled_tile_n"
    help: keys of a tile
  tile_k:
    values: [32, 64, 128]
    when: path == tiled
    default: tiled_tile_k
    help: elements of a key in each stage; the hopper path has 64
  waves:
    values: [4, 8]
    when: path == tiled
    default: "tiled_fits_twice || tile_m * tile_n < 128 * 128 ? 4 : 8"
    help: in a block
  bands:
    values: [1, 2]
    when: path == hopper
    default: hopper_bands
    help: bands of 64 rows for each group of four waves
  holds_queries:
    values: [0, 1]
    when: path == hopper
    default: hopper_registers_with_queries <= hopper_registers
    help: whether the queries are kept in registers
  query_stages:
    values: [1, 2]
    when: path == hopper && !holds_queries
    default: 1 + (2 * hopper_query_bytes + hopper_good_stages * hopper_key_bytes <= hopper_room)
    help: tiles of queries that are held or on their way
  stages:
    values: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
    default: "path == hopper ? hopper_stages : tiled_stages"
    help: steps of the keys that are held or on their way
  turns:
    values: [0, 1]
    when: path == hopper && hopper_consumers > 1 && stages >= 2 * hopper_slabs
    default: 1
    help: whether the groups of waves multiply in strict turns
  occupancy:
    values: [1, 2, 3, 4]
    when: path == tiled
    default: tiled_most_resident
    help: resident blocks for each multiprocessor
  rounds:
    values: [1, 2, 4, 8, 16, 32, 64]
    default: usual_rounds
    help: pieces of the work for each resident block; more of them keep fewer keys in the L2

let:
  group: heads / kv_heads
  most_pack: "target.sm == 90 ? 128 : head_dim <= 256 ? 64 : 32"
  even_pack: min(group & -group, min(64, most_pack))
  whole_pack: min(next_pow2(group), most_pack)

  # The queries that see a key, the keys that are seen, and what a query sees on average.
  queries: "mask == causal_bottom_right ? min(seq_q, seq_kv) : seq_q"
  keys: "mask == causal ? min(seq_q, seq_kv) : seq_kv"
  diagonal: "mask == none ? 1 : min(seq_q, seq_kv)"
  head_pairs: queries * keys - diagonal * (diagonal - 1) / 2
  mean_keys: ceil_div(head_pairs, queries)

  padded_dim: round_up(head_dim, 16)
  row_bytes: head_dim * sizeof(dtype)
  query_bytes: batch * queries * heads * row_bytes
  key_bytes: batch * keys * kv_heads * row_bytes

  tile_queries: max(1, tile_m / pack)
  stretches: batch * kv_heads * ceil_div(group, pack) * ceil_div(queries, tile_queries)
  stretch_keys: >
    min(keys, mean_keys + (mask == none ? 0 : min(queries, tile_queries) / 2 + tile_n / 2))
  tiles: stretches * ceil_div(stretch_keys, tile_n)
  keys_are_reread: stretches > batch * kv_heads
  usual_rounds: "keys_are_reread ? min(64, next_pow2(ceil_div(key_bytes, 16 << 20))) : 1"
  cached_bytes: (stretches * tile_m + tiles * tile_n) * row_bytes
  tile_pairs: min(tiles, 1 << 34) * tile_m * tile_n

constants:
  depth: padded_dim

constraints:
  - {require: heads % kv_heads == 0, message: kv_heads must divide heads}
  - {require: head_dim % 8 == 0, message: head_dim must be a multiple of 8}
  - {require: batch * heads <= 0x7fffffff, message: batch * heads must be under 2^31}
  - require: batch * heads * seq_q <= (1 << 50) / seq_kv
    message: there must be at most 2^50 logits
  - {require: tile_m % pack == 0, message: pack must divide tile_m}

  - prefer: pack == even_pack || pack == whole_pack && queries * even_pack < 256
  - prefer: tile_m < 2 * queries * pack || tile_m <= 64
  - prefer: rounds <= 2 * usual_rounds && 2 * rounds >= usual_rounds

stages:
  - {entry: qk_max_logit_start, source: start.cu, grid: "ceil_div(heads, 128)", block: 128,
     overlap: true, args: [max_logit, heads],
     cost: {bytes: 4 * heads, waits: accumulate, instructions: 10}}

include: [tiled.yaml, hopper.yaml, testing/part.yaml]

cost:
  bytes: query_bytes + key_bytes + 4 * heads
  operations: 2 * batch * heads * head_pairs * head_dim
  matrix: 2 * batch * heads * head_pairs * head_dim

shapes:
  tune:
    - batch=1 seq_q=4096 seq_kv=4096 heads=32 kv_heads=8 head_dim=128 # Llama 3 8B
    - batch=1 seq_q=4096 seq_kv=4096 heads=64 head_dim=192 layout=sbhd accumulate=1 # Kimi K2
    # Llama 3 70B
    - batch=1 seq_q=8192 seq_kv=8192 heads=64 kv_heads=8 head_dim=128 layout=sbhd accumulate=1
    - batch=1 seq_q=4096 seq_kv=4096 heads=16 kv_heads=1 head_dim=576 # absorbed MLA
  check:
    - batch=2 seq_q=150 seq_kv=290 heads=8 kv_heads=2 head_dim=72 mask=causal_bottom_right
      accumulate=1
    - batch=1 seq_q=275 seq_kv=261 heads=4 head_dim=24 dtype=f16
    - batch=3 seq_q=1 seq_kv=141 heads=14 kv_heads=2 head_dim=200 mask=none layout=sbhd
