name: accumulate
summary: Adds each token's gradient to its row of an embedding table, and to a running norm.

dims: {tokens: {max: 1 << 24}, width: {max: 1 << 16}, rows: {max: 1 << 24}}
tensors:
  gradients: {dtype: bf16, shape: [tokens, width]}
  ids: {dtype: i32, shape: [tokens], help: each below rows}
  table: {dtype: f32, shape: [rows, width], role: inout}
  sum_of_squares: {dtype: f32, shape: [1], role: inout}

params:
  block: {values: [64, 128, 256, 512], default: 128}
  columns: {values: [1, 2, 4], help: for each thread}
  run: {values: [1, 2, 4, 8, 16, 32], default: 4, help: tokens for each block}
  merge: {values: [0, 1], when: run > 1, help: add up neighbours with one id first}
stages:
  - entry: accumulate
    source: accumulate.cu
    grid: ["ceil_div(tokens, run)", "ceil_div(width, block * columns)"]
    block: block
    args: [gradients, ids, table, sum_of_squares, tokens, width]

data:
  spread: {fill: {gradients: {normal: [0, 1]}, table: {normal: [0, 1]}, ids: {uniform: [0, 1e7]}}}
  crowded:
    fill: {gradients: {normal: [0, 1]}, sum_of_squares: {uniform: [1e3, 1e4]}, ids: {uniform: [0, 3]}}
generate:
  - {entry: wrap_ids, source: reference.cu, grid: tokens, block: 1, args: [ids, rows]}
reference:
  stages:
    - {entry: add_rows, source: reference.cu, grid: "ceil_div(width, 64)", block: 64,
       args: [gradients, ids, table, tokens, width]}
    - {entry: add_squares, source: reference.cu, grid: 1, block: 256,
       args: [gradients, sum_of_squares, {i64: tokens * width}]}
  compare: # atomics add in any order
    table: {relative: 1e-4, absolute: 2e-3}
    sum_of_squares: {relative: 1e-3}

cost: {bytes: tokens * width * 10}
shapes:
  tune: [tokens=8192 width=2048 rows=32000]
  check: [tokens=45 width=300 rows=11]
