name: cuda_softmax
summary: A template kernel in a namespace, with shuffles, dynamic shared memory and local includes.
source: softmax.cu
options:
  dtype: {values: [f32, f16, bf16], default: f16}
dims: {rows: {max: 65535}, cols: {max: 8192}}
scalars: {scale: {default: 0.7}}
tensors:
  x: {dtype: dtype, shape: [rows, cols]}
  y: {dtype: dtype, shape: [rows, cols], role: out}
params:
  block: {values: [32, 96, 256], default: 96}
stages:
  - {entry: "ops::softmax<DTYPE_T, BLOCK>", grid: rows, block: block, shared: 4 * cols, args: [x, y, cols, scale]}
reference:
  stages:
    - {entry: "ops::softmax_slowly<DTYPE_T>", grid: rows, block: 1, args: [x, y, {i64: cols}, {f64: scale}]}
  compare: {y: {relative: 0.008, absolute: 1e-7}} # one step of bf16
shapes:
  tune: [rows=4096 cols=4096]
  check: [rows=2 cols=301, rows=2 cols=20 dtype=bf16, rows=1 cols=100 dtype=f32]
