name: gemm
summary: The product of a and the transpose of b, in bf16, FP8, MXFP8, MXFP4 or NVFP4.

options:
  format: {values: [bf16, fp8, mxfp8, mxfp4, nvfp4], help: of both operands}
  dtype: {values: [f32, f16, bf16], default: bf16, help: of c}
  bias: {values: [0, 1], default: 0}
  a_elem: {values: [e4m3, e5m2, e4m3fnuz, e5m2fnuz], default: e4m3, when: is_8_bit}
  b_elem: {values: [e4m3, e5m2, e4m3fnuz, e5m2fnuz], default: e4m3, when: is_8_bit}
  shuffle_scales: {values: [0, 1], default: 0, when: format == mxfp4, help: AITER's layout}
  shuffle_b: {values: [0, 1], default: 0, when: format == mxfp4, help: AITER's weight layout}

dims:
  m: {max: 0x7fffffff}
  n: {max: 0x7fffffff}
  k: {max: 0x7fffffff, help: "in elements, not bytes"}

tensors:
  a: {dtype: "format == bf16 ? bf16 : u8", shape: [m, row_width], align: operand_alignment}
  b: {dtype: "format == bf16 ? bf16 : u8", shape: [n, row_width], align: operand_alignment}
  a_scale: {dtype: u8, shape: [a_scale_rows, scale_width], when: has_scales, align: scale_alignment}
  b_scale: {dtype: u8, shape: [b_scale_rows, scale_width], when: has_scales, align: scale_alignment}
  a_factor: {dtype: f32, shape: 1, when: has_factors}
  b_factor: {dtype: f32, shape: 1, when: has_factors}
  bias: {dtype: f32, shape: [n], when: bias}
  c: {dtype: dtype, shape: [m, n], role: out, align: "c_is_aligned ? 16 : sizeof(dtype)"}

# Each path's part gives the defaults, and says which values it takes.
params:
  path:
    values: [tiled, skinny, hopper]
    default: "skinny_suits ? skinny : hopper_can ? hopper : tiled"
  tile_m:
    values: [8, 16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256]
    default: "path == tiled ? tiled_tile_m : path == skinny ? skinny_tile_m : hopper_tile_m"
    help: rows of c that a block works on at a time
  tile_n:
    values: [16, 32, 48, 64, 128, 192, 256]
    default: "path == tiled ? tiled_tile_n : path == skinny ? skinny_tile_n : hopper_tile_n"
    help: its columns
  tile_k:
    values: [32, 64, 128, 256, 512, 1024]
    default: "path == tiled ? tiled_tile_k : path == skinny ? skinny_tile_k : hopper_tile_k"
    help: elements of k in a stage
  waves:
    values: [1, 2, 4, 8, 12, 16]
    default: "path == tiled ? tiled_waves : path == skinny ? skinny_waves : hopper_waves"
    help: in a block
  stages:
    values: [1, 2, 3, 4, 5, 6, 7, 8]
    default: "path == tiled ? tiled_stages : path == skinny ? skinny_stages : hopper_stages"
    help: steps of k that are held or on their way
  split:
    values: [1, 2, 3, 4, 6, 8, 16]
    default: "path == tiled ? tiled_split : path == skinny ? skinny_split : hopper_split"
    help: blocks that share a tile, each with a part of k
  order:
    values: [1, 2, 4, 8, 16, 32]
    default: "path == tiled ? tiled_order : path == skinny ? skinny_order : hopper_order"
    help: rows of tiles that are worked on together, to share b in the cache
  occupancy:
    values: [0, 1, 2, 3, 4, 6, 8]
    default: >
      path == tiled ? tiled_occupancy : path == skinny ? skinny_occupancy : hopper_occupancy
    help: resident blocks for each multiprocessor; 0 leaves it to the compiler

let:
  is_8_bit: format == fp8 || format == mxfp8
  is_4_bit: format == mxfp4 || format == nvfp4
  is_mx: format == mxfp8 || format == mxfp4
  has_scales: is_mx || format == nvfp4
  has_factors: format == fp8 || format == nvfp4
  is_fnuz: a_elem == e4m3fnuz || a_elem == e5m2fnuz

  element_bits: "is_4_bit ? 4 : is_8_bit ? 8 : 16"
  row_width: "is_4_bit ? ceil_div(k, 2) : k"
  row_bytes: ceil_div(k * element_bits, 8)
  row_scales: "has_scales ? ceil_div(k, is_mx ? 32 : 16) : 0"
  scale_width: "shuffle_scales ? round_up(row_scales, 8) : row_scales"
  a_scale_rows: "shuffle_scales ? round_up(m, 256) : m"
  b_scale_rows: "shuffle_scales ? round_up(n, 256) : n"

  rows_are_aligned: row_bytes % 16 == 0
  rows_are_whole: k * element_bits % 128 == 0 # aligned, and with no spare nibble
  c_is_aligned: n * sizeof(dtype) % 16 == 0
  operand_alignment: "rows_are_aligned ? 16 : ceil_div(element_bits, 8)"
  scale_alignment: "scale_width % 16 == 0 ? 16 : scale_width % 4 == 0 ? 4 : 1"

  hopper_can: >
    target.sm == 90 && !is_fnuz && (has_scales ? k % 32 == 0 : rows_are_whole) &&
    max(m, max(n, k)) <= 1 << 28 && m * max(n / 16, k) <= 1 << 36

  has_own_instruction: >
    target.sm >= 100 || is_mx && target.gfx >= 0x950 ||
    format == fp8 && (target.sm >= 89 || target.gfx >= 0x942)
  a_bytes: m * (row_bytes + row_scales)
  b_bytes: n * (row_bytes + row_scales)
  c_bytes: m * n * sizeof(dtype)
  partial_bytes: 4 * split * m * n

constants:
  whole_rows: rows_are_whole
  uses_partials: >
    path == tiled ? tiled_uses_partials : path == skinny ? skinny_uses_partials :
    hopper_uses_partials

constraints:
  - require: is_fnuz == (b_elem == e4m3fnuz || b_elem == e5m2fnuz)
    message: a_elem and b_elem must both be FNUZ types, or neither
  - {require: m * n <= 1 << 37, message: c can have at most 2^37 elements}
  - require: format != mxfp8 || !is_fnuz
    message: mxfp8 has no FNUZ elements
  - require: "!shuffle_b || n % 16 == 0 && k % 64 == 0"
    message: shuffle_b needs n to be a multiple of 16, and k of 64

workspace:
  partials: {dtype: f32, shape: ["uses_partials ? split : 1", "uses_partials ? m : 1",
                                 "uses_partials ? n : 1"]}

include: [kgen/matrix/part.yaml, tiled.yaml, skinny.yaml, hopper.yaml, testing/part.yaml]

stages:
  - {entry: gemm_finish, source: finish.cu, when: uses_partials,
     grid: "min(ceil_div(m * ceil_div(n, 4), 128), 64 * target.multiprocessors)", block: 128,
     overlap: true, args: [partials, a_factor, b_factor, bias, c, m, n, split],
     cost: {bytes: partial_bytes + c_bytes, waits: "ceil_div(split, 4)",
            instructions: 60 + 8 * split}}

cost:
  bytes: a_bytes + b_bytes + c_bytes
  operations: 2 * m * n * k
  matrix: "2 * m * n * k / (has_own_instruction ? 16 / element_bits : 1)"

shapes:
  tune:
    - m=4096 n=4096 k=4096 format=bf16
    - m=16 n=8192 k=8192 format=mxfp4
    - m=4096 n=6144 k=4096 format=fp8
    - m=1 n=4096 k=14336 format=nvfp4
    - m=128 n=10240 k=8192 format=mxfp4 shuffle_scales=1 shuffle_b=1
  check:
    - m=150 n=136 k=200 format=bf16 bias=1
    - m=5 n=80 k=1344 format=mxfp4 shuffle_scales=1 shuffle_b=1
    - m=70 n=75 k=333 format=nvfp4 dtype=f32
    - m=19 n=72 k=1040 format=fp8 b_elem=e5m2 dtype=f16 bias=1
