name: probe
summary: The tuner's own tools, which work on any template's tensors.

options:
  action: [fill, compare, digest]
  dtype: {values: [f32, f16, bf16, f64, i8, u8, i16, u16, i32, u32, i64, u64], default: u8}

dims:
  count: {min: 0}
  mode: {min: 0, default: 0}
  salt: {min: 0, default: 0}

scalars:
  a: {default: 0}
  b: {default: 0}

tensors:
  subject: {dtype: dtype, shape: [count], role: inout}
  expected: {dtype: dtype, shape: [count]}
  result: {dtype: u64, shape: [16], role: out}

let:
  threads: "target.vendor == cpu ? 1 : 256"
  blocks: max(1, min(ceil_div(count, 1024), 8 * target.multiprocessors))

stages:
  - {entry: fill, source: fill.cu, when: action == fill, grid: blocks, block: threads,
     args: [subject, {i64: count}, mode, {i64: salt}, a, b]}
  - {entry: compare, source: compare.cu, when: action == compare, grid: blocks, block: threads,
     args: [subject, expected, {i64: count}, mode, a, b, result]}
  - {entry: digest, source: digest.cu, when: action == digest, grid: blocks, block: threads,
     args: [subject, {i64: count}, result]}

shapes:
  check: [action=fill count=1, action=compare count=1, action=digest count=1]
