name: swiglu
summary: The SwiGLU activation, clipped before or after the gate's sigmoid.

options:
  dtype: {values: [f32, f16, bf16], default: bf16}
  limit_after_activation:
    values: [0, 1]
    default: 0
    help: cap the gate's activation, and not the gate
  layout:
    values: [interleaved, chunked]
    default: interleaved
    help: gates and ups alternate, or a row has all its gates first

dims:
  rows: {max: 0x7fffffff}
  inter: {max: 0x7fffffff, help: outputs in a row}

scalars:
  alpha: {default: 1, help: scales the sigmoid's argument}
  beta: {default: 0, help: added to up after its clamp}
  limit: {default: inf, min: 0, max: inf, help: "inf turns clipping off, and 0 clips to 0"}

tensors:
  x: {dtype: dtype, shape: [rows, 2 * inter]}
  y: {dtype: dtype, shape: [rows, inter], role: out}

params:
  vector:
    values: [1, 2, 4, 8]
    default: "is_small ? min(4, full_vector) : full_vector"
    help: outputs in one store
  block: {values: [64, 128, 256, 512, 1024], default: "is_small ? 128 : 256", help: threads}
  unroll:
    values: [1, 2, 4, 8]
    default: "target.vendor == amd && !is_small ? 2 : 1"
    help: vectors that a thread holds at once
  occupancy:
    values: [0, 1, 2, 4, 8, 16]
    default: 0
    help: resident blocks for each multiprocessor; 0 leaves it to the compiler
  bypass: {values: [0, 1], default: 0, help: whether loads spare the cache}
  prefetch:
    values: [0, 1]
    when: target.sm >= 90
    default: 1
    help: whether x is fetched while the previous kernel ends

let:
  outputs: rows * inter
  is_small: outputs <= 2048 * target.multiprocessors
  full_vector: "(layout == chunked ? 16 : 8) / sizeof(dtype)"
  held: vector * unroll
  tiles: ceil_div(outputs, block * held)
  blocks: min(tiles, 4096 * target.multiprocessors)
  turns: ceil_div(tiles, blocks)
  least_bytes: 3 * outputs * sizeof(dtype)

constraints:
  - require: vector * sizeof(dtype) <= 16
    message: a vector is at most 16 bytes
  - require: held <= 32
    message: a thread holds at most 32 outputs

  - prefer: vector >= full_vector || is_small && unroll == 1
  - prefer: block >= 2 * target.wave
  - prefer: held * sizeof(dtype) <= 32
  - prefer: unroll == 1 || tiles >= target.multiprocessors
  - prefer: "!bypass || vector == full_vector"
  - prefer: occupancy == 0 || occupancy * block == 2048 && !is_small

stages:
  - entry: swiglu
    source: swiglu.cu
    grid: blocks
    block: block
    occupancy: occupancy
    overlap: true
    args: [x, y, {i64: outputs}, inter, alpha, beta, limit]
    cost:
      bytes: least_bytes
      waits: turns
      barriers: 0
      instructions: "turns * (40 + 20 * held + (layout == chunked ? 25 : 8) * unroll)"

data:
  randn: {fill: {x: {normal: [0, 3]}}, timed: true}
  wide: {fill: {x: {uniform: [-120, 120]}}} # where the exponential overflows
  any_bits: {fill: {x: bits}}               # huge and subnormal values

reference:
  check:
    - entry: swiglu_check
      source: check.cu
      grid: min(ceil_div(outputs, 1024), 16 * target.multiprocessors)
      block: "target.vendor == cpu ? 1 : 256"
      args: [x, y, {i64: rows}, {i64: inter}, alpha, beta, limit, faults]

cost:
  bytes: least_bytes
  operations: 10 * outputs

shapes:
  tune:
    - rows=16384 inter=2880 alpha=1.702 beta=1 limit=7 # gpt-oss, in prefill and in decoding
    - rows=64 inter=2880 alpha=1.702 beta=1 limit=7
    - rows=32768 inter=2048 layout=chunked # DeepSeek-V3, likewise
    - rows=64 inter=2048 layout=chunked
    - rows=32768 inter=768 layout=chunked limit=4 limit_after_activation=1 # Ling-3
  check:
    - rows=7 inter=1003 alpha=1.702 beta=1 limit=7
    - rows=9 inter=776 dtype=f16 layout=chunked limit=4 limit_after_activation=1
    - rows=33 inter=77 dtype=f32 layout=chunked
