name: cuda_launcher
summary: A whole program, in which host code and template parameters share names with what the kernel needs.
source: launcher.cu
options:
  relu: {values: [false, true], default: true}
  acc: {values: [f32, f64], default: f64}
dims: {n: {max: 1 << 20}}
tensors:
  x: {dtype: f32, shape: [n]}
  y: {dtype: f32, shape: [n], role: out}
params: {block: [32, 64]}
stages:
  - {entry: eighth, grid: "ceil_div(n, block)", block: block, shared: 4 * block, args: [x, y, n]}
reference:
  stages: [{entry: eighth_slowly, source: reference.cu, grid: n, block: 1, args: [x, y]}]
  compare: {y: {relative: 0, absolute: 0}}
shapes:
  tune: [n=65536]
  check: [n=100, n=100 relu=false acc=f32]
