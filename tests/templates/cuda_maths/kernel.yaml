name: cuda_maths
summary: Functions of floats and intrinsics, each against an identity in doubles or a plain loop.
source: maths.cu
dims: {n: {max: 65535}}
tensors:
  x: {dtype: f32, shape: n}
  y: {dtype: f32, shape: [n, 51], role: out}
stages:
  - {entry: maths, grid: "ceil_div(n, 64)", block: 64, args: [x, y, n]}
data:
  moderate: {fill: {x: {uniform: [-3, 3]}}}
reference:
  stages: [{entry: maths_slowly, grid: n, block: 1, args: [x, y]}]
  compare: {y: {relative: 1e-5, absolute: 1e-5}}
shapes:
  check: [n=40]
