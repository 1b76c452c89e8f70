name: scale
summary: A tiny kernel with one of everything that a launch must check.

options:
  sign: {values: [plus, minus], default: plus}

dims:
  n: {max: 1 << 20}
  counted: {min: 0, max: 1, default: 0}

scalars:
  factor: {default: 2, min: 0, max: 100}

tensors:
  x: {dtype: f32, shape: [n], align: 4 * vector}
  bias: {dtype: f32, shape: [n], optional: true}
  y: {dtype: f32, shape: [n], role: out}
  calls: {dtype: i32, shape: [1], role: inout, when: counted}

params:
  vector: {values: [1, 2, 4], default: "n % 2 == 0 ? 2 : 1"}
  # The source does not read it, so variants that differ only here share a binary.
  label: {values: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], default: 0}

constraints:
  - {require: n % vector == 0, message: n must be a multiple of vector}
  - prefer: label < 9

workspace:
  products: {dtype: f32, shape: [n * vector]}

stages:
  - {entry: scale, source: scale.cu, grid: 1, block: 1,
     args: [x, bias, y, calls, products, n, factor]}

data:
  plain: {timed: true}
  unbiased: {omit: [bias]}

reference:
  stages:
    - {entry: scale_reference, source: reference.cu, grid: 1, block: 1,
       args: [x, bias, y, calls, n, factor]}
  compare: {y: bits, calls: bits}

shapes:
  check: [n=8, n=9]
