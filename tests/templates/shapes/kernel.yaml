name: shapes
summary: The arguments of a matrix product, for workloads. It only adds them up.
source: shapes.cu

options:
  format: [bf16, fp8, mxfp8, mxfp4, nvfp4]
  dtype: {values: [f32, f16, bf16], default: bf16}
  shuffle_b: {values: [0, 1], default: 0, when: format == mxfp4}

dims:
  m: {max: 1 << 24}
  n: {max: 1 << 24}
  k: {max: 1 << 24}

scalars:
  alpha: {default: 1}

tensors:
  sum: {dtype: f32, shape: [1], role: out}

params:
  tile: [32, 64]

constraints:
  - require: shuffle_b == 0 || n % 16 == 0 && k % 64 == 0
    message: shuffle_b needs n to be a multiple of 16, and k of 64

stages:
  - {entry: add_up, grid: 1, block: 1, args: [sum, m, n, k, alpha]}

reference:
  stages:
    - {entry: add_up, grid: 1, block: 1, args: [sum, m, n, k, alpha]}
  compare: {sum: bits}

shapes:
  check: [format=bf16 m=7 n=8 k=9]
