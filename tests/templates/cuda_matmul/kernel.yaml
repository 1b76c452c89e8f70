name: cuda_matmul
summary: A tiled product with float4, a __constant__ table and its own launch bounds.
source: matmul.cu
options: {relu: {values: [false, true], default: true}}
dims: {m: {max: 4096}, n: {max: 4096}, k: {max: 4096}}
constraints: [n % 4 == 0]
tensors:
  a: {dtype: f32, shape: [m, k]}
  b: {dtype: f32, shape: [k, n], align: 16}
  c: {dtype: f32, shape: [m, n], align: 16, role: out}
params: {tile: [4, 16]}
stages:
  - entry: matmul
    grid: ["ceil_div(n, 4 * tile)", "ceil_div(m, tile)"]
    block: [tile, tile]
    shared: 16 * tile * tile
    occupancy: 2
    args: [a, b, c, m, n, k, relu]
reference:
  stages: [{entry: matmul_slowly, grid: [n, m], block: 1, args: [a, b, c, n, k, relu]}]
  compare: {c: {relative: 0, absolute: 0}}
shapes:
  tune: [m=1024 n=1024 k=1024]
  check: [m=9 n=20 k=21]
