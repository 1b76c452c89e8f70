name: matrix
summary: The matrix instructions and their lane layouts, against plain loops. It runs on any target.
source: matrix.cu

include: [kgen/matrix/part.yaml]
options:
  # A kind that the target lacks is tested as bf16.
  kind: [halves, brains, fp8, fp8_mixed, scaled_fp4, scaled_fp8]
  words: {values: [2, 4, 8], default: 8}
constants:
  has_fp8: matrix_has_fp8 || matrix_has_fnuz || target.sm >= 89
  has_fnuz: matrix_has_fnuz
  has_scales: matrix_has_scales
tensors:
  a: {dtype: u32, shape: [16, 32]}
  b: {dtype: u32, shape: [16, 32]}
  scales: {dtype: u8, shape: [2, 16, 4]}
  c: {dtype: f32, shape: [16, 16], role: out}

stages:
  - {entry: together, grid: 1, block: target.wave, args: [a, b, scales, c]}

data:
  any_bits: {fill: {a: bits, b: bits, scales: {uniform: [126, 129]}}}
reference:
  stages:
    - {entry: alone, grid: 1, block: 256, args: [a, b, scales, c]}
  compare: {c: {relative: 0, absolute: 0}}
shapes:
  check:
    - kind=halves words=2
    - kind=halves words=4
    - kind=brains words=2
    - kind=brains words=8
    - kind=fp8 words=2
    - kind=fp8_mixed words=4
    - kind=fp8_mixed words=8
    - kind=scaled_fp4
    - kind=scaled_fp8
