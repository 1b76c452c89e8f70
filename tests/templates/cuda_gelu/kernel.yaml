name: cuda_gelu
summary: Arithmetic on half2 and bfloat162, against doubles that are rounded at each step.
source: gelu.cu
options: {dtype: {values: [f16, bf16], default: f16}}
dims: {quads: {max: 1 << 24}}
tensors:
  x: {dtype: dtype, shape: 4 * quads, align: 4}
  gate: {dtype: dtype, shape: 4 * quads, align: 4}
  y: {dtype: dtype, shape: 4 * quads, align: 4, role: out}
params: {block: [32, 128]}
stages:
  - {entry: gated_gelu, grid: "ceil_div(2 * quads, block)", block: block, args: [x, gate, y, 2 * quads]}
reference:
  stages: [{entry: gated_gelu_slowly, grid: 4 * quads, block: 1, args: [x, gate, y]}]
  compare: {y: {relative: 0, absolute: 0}}
shapes:
  tune: [quads=65536]
  check: [quads=75, quads=75 dtype=bf16]
