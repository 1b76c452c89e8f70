name: qk_clip
summary: Shrinks the query and key weights of the heads whose logits went over a threshold.
source: reference.cu

options:
  kind: {values: [gqa, mla], default: gqa, help: gqa also covers MHA and MQA}
  dtype: {values: [f32, f16, bf16], default: bf16}

dims:
  heads: {max: 0x7fffffff}
  kv_heads: {max: 0x7fffffff, default: heads}
  head_dim: {max: 0x7fffffff, help: "for mla, without the rotary part"}
  rope_dim: {min: 0, max: 0x7fffffff, default: 0, help: for mla only}
  v_dim: {min: 0, max: 0x7fffffff, default: 0, help: for mla only}
  cols: {max: 0x7fffffff, help: of weight}
  kv_cols: {min: 0, max: 0x7fffffff, default: 0, help: "of kv_weight, for mla only"}

scalars:
  threshold: {default: 100, above: 0}
  alpha: {default: 0.5, above: 0, below: 1, help: the query's share of the shrinking}

tensors:
  max_logit: {dtype: f32, shape: [heads]}
  weight:
    dtype: dtype
    shape: [weight_rows, cols]
    role: inout
    help: "rows: (heads + 2 kv_heads) * head_dim, or for mla heads * (head_dim + rope_dim)"
  master: {dtype: f32, shape: [weight_rows, cols], role: inout, optional: true}
  kv_weight:
    dtype: dtype
    shape: [kv_rows, kv_cols]
    role: inout
    when: kind == mla
    help: "rows: heads * (head_dim + v_dim)"
  kv_master: {dtype: f32, shape: [kv_rows, kv_cols], role: inout, when: kind == mla, with: master}

params:
  vector: {values: [2, 4, 8], default: 16 / sizeof(dtype), help: weights in one load}
  block: {values: [128, 256, 512, 1024], default: 256, help: threads}
  items:
    values: [4, 8, 16, 32]
    default: 32 / sizeof(dtype)
    help: weights that a thread holds at once
  occupancy:
    values: [1, 2, 3, 4, 6, 8, 12, 16]
    default: 1024 / block
    help: resident blocks for each multiprocessor
  # Tuning would choose more, to even out the load, but the usual step, in which nothing is clipped,
  # would pay for each.
  turns: {values: [1, 2], default: 2, help: "the grid, in GPUs full of blocks"}
  bypass: {values: [0, 1], default: 0, help: whether loads spare the cache}

let:
  group_heads: heads / kv_heads
  weight_rows: "kind == mla ? heads * (head_dim + rope_dim) : (heads + 2 * kv_heads) * head_dim"
  kv_rows: heads * (head_dim + v_dim)
  # A group's elements of each kind.
  query_size: group_heads * head_dim * cols
  rope_size: rope_dim * cols
  key_size: "head_dim * (kind == mla ? kv_cols : cols)"
  value_size: "kind == mla ? v_dim * kv_cols : key_size"

  tile: block * items
  tiles: >
    kv_heads * (ceil_div(query_size, tile) + ceil_div(rope_size, tile) + ceil_div(key_size, tile))
  blocks: min(tiles, turns * occupancy * target.multiprocessors)
  scaled: kv_heads * (query_size + rope_size + key_size)
  least_bytes: 2 * scaled * (sizeof(dtype) + 4)
  wanted_registers: 30 + items * (sizeof(dtype) + 4) / 4

  test_blocks: 8 * target.multiprocessors
  test_block: "target.vendor == cpu ? 1 : 256"

constraints:
  - require: heads % kv_heads == 0
    message: kv_heads must divide heads
  - require: kind == gqa || kv_heads == heads
    message: for mla, kv_heads must equal heads
  - require: kind == gqa || rope_dim > 0 && v_dim > 0 && kv_cols > 0
    message: for mla, rope_dim, v_dim and kv_cols must be 1 or more
  - require: kind == mla || rope_dim + v_dim + kv_cols == 0
    message: for gqa, rope_dim, v_dim and kv_cols must be 0
  - require: vector * sizeof(dtype) <= 16 && vector <= items
    message: a vector is at most 16 bytes, and at most items

  - prefer: vector >= 4 && items >= 8
  - prefer: occupancy * block >= 768 && occupancy * block <= 2048
  - prefer: target.registers / (occupancy * block) >= wanted_registers
  - prefer: turns == 1 || tiles > occupancy * target.multiprocessors

stages:
  - entry: qk_clip
    source: qk_clip.cu
    grid: blocks
    block: block
    occupancy: occupancy
    overlap: true
    args: [max_logit, weight, master, kv_weight, kv_master, kv_heads, group_heads,
           {i64: query_size}, {i64: rope_size}, {i64: key_size}, {i64: value_size},
           threshold, alpha]
    cost:
      bytes: least_bytes
      waits: 1 + ceil_div(tiles, blocks)
      barriers: 0
      instructions: >
        200 + 10 * kv_heads + ceil_div(tiles, blocks) * (100 + 6 * items + 10 * items / vector)

data:
  clipped: # every group
    timed: true
    fill: {weight: {normal: [0, 1]}, master: {normal: [0, 1]},
           kv_weight: {normal: [0, 1]}, kv_master: {normal: [0, 1]}}
  calm: # no group, although some logits are NaN, infinite, negative or right at the threshold
    fill: {weight: bits, master: bits, kv_weight: bits, kv_master: bits}
  mixed: # those, among logits that are barely or vastly over
    fill: {weight: bits, master: bits, kv_weight: bits, kv_master: bits}
  no_master:
    omit: [master]
    fill: {weight: {normal: [0, 1]}, kv_weight: {normal: [0, 1]}}

generate:
  - {entry: qk_clip_generate, source: generate.cu, grid: 1, block: test_block,
     args: [max_logit, heads, group_heads, threshold, data, {i64: seed}]}

reference:
  stages:
    - {entry: qk_clip_reference, grid: test_blocks, block: test_block,
       args: [max_logit, weight, master, false,
              heads, kv_heads, head_dim, rope_dim, v_dim, cols, threshold, alpha]}
    - {entry: qk_clip_reference, grid: test_blocks, block: test_block, when: kind == mla,
       args: [max_logit, kv_weight, kv_master, true,
              heads, kv_heads, head_dim, rope_dim, v_dim, kv_cols, threshold, alpha]}
  check:
    - {entry: qk_clip_check, grid: test_blocks, block: test_block,
       args: [max_logit, weight, master, expected.weight, expected.master, false,
              heads, kv_heads, head_dim, rope_dim, v_dim, cols, threshold, faults]}
    - {entry: qk_clip_check, grid: test_blocks, block: test_block, when: kind == mla,
       args: [max_logit, kv_weight, kv_master, expected.kv_weight, expected.kv_master, true,
              heads, kv_heads, head_dim, rope_dim, v_dim, kv_cols, threshold, faults]}

cost: # with every group clipped, and the masters
  bytes: least_bytes
  operations: 2 * scaled

shapes:
  tune:
    - heads=32 kv_heads=8 head_dim=128 cols=4096 # Llama 3 8B
    - kind=mla heads=64 head_dim=128 rope_dim=64 v_dim=128 cols=1536 kv_cols=512 # Kimi K2
    - heads=64 kv_heads=8 head_dim=128 cols=8192 # Llama 3 70B
    - kind=mla heads=16 head_dim=128 rope_dim=64 v_dim=128 cols=2048 kv_cols=512 # Moonlight-16B
  check:
    - heads=12 kv_heads=3 head_dim=16 cols=259
    - kind=mla dtype=f32 heads=67 head_dim=5 rope_dim=3 v_dim=2 cols=41 kv_cols=13 alpha=0.3
