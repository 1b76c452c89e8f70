name: moe
summary: A mixture-of-experts layer, from router logits to the combined output.

options:
  dtype: {values: [f32, f16, bf16], default: bf16}
  weight_type: {values: [float, int8, int4, int2, fp8], default: float}
  block_size:
    values: [0, 16, 32, 64, 128, 256]
    default: 0
    help: weights along k that share a scale; 0 is a whole row
  normalize: {values: [0, 1], default: 0, help: make a token's chosen weights sum to 1}
  activation: {values: [swiglu, relu, gelu, silu, identity], default: swiglu}
  limit_after_activation:
    values: [0, 1]
    default: 0
    help: cap the gate's activation, and not the gate
  layout:
    values: [interleaved, chunked]
    default: interleaved
    help: fc1's gate and up rows alternate, or all the gates come first

dims:
  tokens: {max: 1 << 24}
  hidden: {min: 16, max: 1 << 20}
  inter: {min: 16, max: 1 << 20, help: an expert's activations}
  experts: {max: 1 << 16}
  top_k: {max: 1 << 16, default: 1, help: experts for each token}

scalars:
  alpha: {default: 1, when: activation == swiglu, help: scales the sigmoid's argument}
  beta: {default: 0, when: activation == swiglu, help: added to up after its clamp}
  limit: {default: inf, min: 0, max: inf, when: activation == swiglu,
          help: "inf turns clipping off, and 0 clips to 0"}

tensors:
  x: {dtype: dtype, shape: [tokens, hidden], align: 16}
  router_logits: {dtype: dtype, shape: [tokens, experts]}
  router_weights: {dtype: dtype, shape: [tokens, experts], optional: true,
                   help: used in place of the logits' softmax}
  fc1_weight: {dtype: code_dtype, shape: [experts, fc1_n, hidden / codes_in_item], align: 16}
  fc1_scale:
    dtype: scale_dtype
    shape: [experts, "is_fp8 ? ceil_div(fc1_n, block_size) : fc1_n", fc1_blocks]
    rank: "block_size ? 3 : 2"
    when: weight_type != float
    align: scale_alignment
  fc1_zero_point:
    dtype: u8
    shape: [experts, "block_size ? fc1_n : fc1_n / codes_in_item",
            "ceil_div(fc1_blocks, codes_in_item)"]
    rank: "block_size ? 3 : 2"
    when: weight_type != float && weight_type != fp8
    optional: true
    align: 4
  fc1_bias: {dtype: dtype, shape: [experts, fc1_n], optional: true, align: 16}
  fc2_weight: {dtype: code_dtype, shape: [experts, hidden, inter / codes_in_item], align: 16}
  fc2_scale:
    dtype: scale_dtype
    shape: [experts, "is_fp8 ? ceil_div(hidden, block_size) : hidden", fc2_blocks]
    rank: "block_size ? 3 : 2"
    when: weight_type != float
    align: scale_alignment
  fc2_zero_point:
    dtype: u8
    shape: [experts, "block_size ? hidden : hidden / codes_in_item",
            "ceil_div(fc2_blocks, codes_in_item)"]
    rank: "block_size ? 3 : 2"
    when: weight_type != float && weight_type != fp8
    optional: true
    align: 4
  fc2_bias: {dtype: dtype, shape: [experts, hidden], optional: true, align: 16}
  y: {dtype: dtype, shape: [tokens, hidden], role: out, align: 16}

# Each path's part gives the defaults, and says which values it takes.
params:
  path:
    values: [tiled, gemv, skinny, hopper]
    default: >
      gemv_suits ? gemv : hopper_can && !skinny_beats_hopper ? hopper :
      skinny_suits ? skinny : tiled
  tile_m:
    values: [4, 8, 16, 32, 64, 96, 128, 160, 192, 256]
    when: is_grouped
    default: "path == skinny ? skinny_tile_m : path == hopper ? hopper_tile_m : tiled_tile_m"
    help: the most rows of one expert that a block works on at a time, in both products

  fc1_tile_n:
    values: [16, 32, 64, 128, 192, 256]
    default: "is_few ? few_fc1_tile_n : path == hopper ? hopper_fc1_tile_n : tiled_fc1_tile_n"
    help: rows of weights that a block works on at a time, gates and ups together
  fc1_tile_k:
    values: [8, 16, 32, 64, 128]
    when: "!is_few"
    default: "path == hopper ? hopper_fc1_tile_k : tiled_fc1_tile_k"
    help: elements of k in a stage
  fc1_waves:
    values: [2, 4, 8, 16]
    when: path != hopper
    default: "is_few ? few_fc1_waves : tiled_fc1_waves"
    help: in a block
  fc1_stages:
    values: [2, 3, 4, 5, 6]
    when: path != hopper
    default: "is_few ? few_fc1_stages : tiled_fc1_stages"
    help: steps of k that are held or on their way
  fc1_occupancy:
    values: [0, 1, 2, 3, 4, 5, 6]
    default: >
      is_few ? few_fc1_occupancy : path == hopper ? hopper_fc1_occupancy : tiled_fc1_occupancy
    help: resident blocks for each multiprocessor; 0 leaves it to the compiler

  fc2_tile_n:
    values: [16, 32, 64, 128, 192, 256]
    default: "is_few ? few_fc2_tile_n : path == hopper ? hopper_fc2_tile_n : tiled_fc2_tile_n"
  fc2_tile_k:
    values: [8, 16, 32, 64, 128]
    when: "!is_few"
    default: "path == hopper ? hopper_fc2_tile_k : tiled_fc2_tile_k"
  fc2_waves:
    values: [2, 4, 8, 16]
    when: path != hopper
    default: "is_few ? few_fc2_waves : tiled_fc2_waves"
  fc2_stages:
    values: [2, 3, 4, 5, 6]
    when: path != hopper
    default: "is_few ? few_fc2_stages : tiled_fc2_stages"
  fc2_occupancy:
    values: [0, 1, 2, 3, 4, 5, 6]
    default: >
      is_few ? few_fc2_occupancy : path == hopper ? hopper_fc2_occupancy : tiled_fc2_occupancy

let:
  is_grouped: path != gemv # the path works on rows that are sorted by expert
  is_few: path == gemv || path == skinny

  is_float: weight_type == float
  is_fp8: weight_type == fp8
  is_integer: "!is_float && !is_fp8"
  code_bits: >
    is_float ? 8 * sizeof(dtype) : weight_type == int4 ? 4 : weight_type == int2 ? 2 : 8
  code_dtype: "is_float ? dtype : u8"
  codes_in_item: max(1, 8 / code_bits)
  scale_dtype: "is_fp8 ? f32 : dtype"
  scale_alignment: "is_fp8 ? 4 : 16"

  fc1_n: "activation == swiglu ? 2 * inter : inter"
  fc1_blocks: "block_size ? ceil_div(hidden, block_size) : 1"
  fc2_blocks: "block_size ? ceil_div(inter, block_size) : 1"
  fc1_row_bytes: hidden * code_bits / 8
  fc2_row_bytes: inter * code_bits / 8
  # Of one expert.
  fc1_bytes: "fc1_n * (fc1_row_bytes + (is_integer ? 2 * fc1_blocks : 0))"
  fc2_bytes: "hidden * (fc2_row_bytes + (is_integer ? 2 * fc2_blocks : 0))"

  pairs: tokens * top_k # of a token and one of its experts; each is a row of both products
  # Under even routing, about experts * (1 - exp(-pairs / experts)).
  experts_hit: >
    pairs >= 3 * experts ? experts :
    max(top_k, ceil_div(12 * pairs * experts, 12 * experts + 6 * pairs + pairs * pairs / experts))
  mean_rows: ceil_div(pairs, experts_hit)
  x_bytes: tokens * hidden * sizeof(dtype)
  h_bytes: pairs * inter * sizeof(dtype)
  results_bytes: pairs * hidden * sizeof(dtype)

constraints:
  - require: hidden % 8 == 0 && inter % 8 == 0
    message: hidden and inter must be multiples of 8
  - require: top_k <= experts
    message: top_k must be at most experts
  - require: pairs <= 1 << 28 && pairs * max(hidden, inter) <= 1 << 36
    message: tokens * top_k must be at most 2^28, and at most 2^36 when times hidden or inter
  - require: "!is_float || block_size == 0"
    message: float weights have no scales, so block_size must be 0
  - require: "!is_fp8 || block_size > 0"
    message: fp8 weights need a block_size
  - require: "!is_integer || block_size == 0 || hidden % block_size == 0 && inter % block_size == 0"
    message: with integer weights, block_size must divide both hidden and inter
  - require: is_float || dtype != f32
    message: quantised weights need dtype f16 or bf16
  - require: activation == swiglu || !limit_after_activation && layout == interleaved
    message: limit_after_activation and layout apply only when activation == swiglu

workspace:
  h: {dtype: dtype, shape: [pairs, inter], help: fc1's activations}
  results: {dtype: dtype, shape: [pairs, hidden], help: "fc2's, before its bias"}

include: [kgen/matrix/part.yaml, routing.yaml, tiled.yaml, skinny.yaml, gemv.yaml, hopper.yaml,
          testing/part.yaml]

constants:
  combine_held: ceil_div(top_k, ceil_div(top_k, 8)) # slots that are loaded together

stages:
  - entry: moe_combine
    source: combine.cu
    when: is_grouped
    grid: [tokens, "ceil_div(hidden * sizeof(dtype), 16 * 128)"]
    block: 128
    overlap: true
    args: [results, fc2_bias, pair_rows, pair_experts, pair_weights, y, hidden, top_k]
    cost: {bytes: results_bytes + x_bytes, waits: "2 * ceil_div(top_k, 8)", barriers: 0,
           instructions: 40 + 40 * top_k}

# Every token could choose the same experts, but the timed data does not.
cost:
  bytes: experts_hit * (fc1_bytes + fc2_bytes) + 2 * x_bytes
  operations: 2 * pairs * hidden * (fc1_n + inter)
  matrix: 2 * pairs * hidden * (fc1_n + inter)

shapes:
  tune:
    - tokens=512 hidden=2048 inter=768 experts=128 top_k=8 normalize=1 # Qwen3-30B-A3B
    - tokens=1 hidden=2048 inter=768 experts=128 top_k=8 normalize=1
    - tokens=16 hidden=2048 inter=768 experts=128 top_k=8 normalize=1 weight_type=fp8 block_size=128
    # gpt-oss-20b
    - >-
      tokens=4096 hidden=2880 inter=2880 experts=32 top_k=4 normalize=1 alpha=1.702 beta=1 limit=7
    - >-
      tokens=1 hidden=2880 inter=2880 experts=32 top_k=4 normalize=1 alpha=1.702 beta=1 limit=7
      weight_type=int4 block_size=32
  check:
    - tokens=70 hidden=72 inter=40 experts=5 top_k=2 normalize=1 alpha=1.702 beta=1 limit=2
    - >-
      tokens=3 hidden=192 inter=64 experts=6 top_k=3 dtype=f16 weight_type=int4 block_size=32
      layout=chunked limit=1.5 limit_after_activation=1
    - tokens=20 hidden=64 inter=192 experts=2 weight_type=fp8 block_size=128 activation=gelu
