name: cuda_histogram
summary: Atomics of every type, in shared and global memory, and threads that return early.
source: histogram.cu
dims: {quads: {max: 1024}}
tensors:
  x: {dtype: u8, shape: [quads, 4], align: 4}
  bins: {dtype: u32, shape: 16, role: inout}
  totals: {dtype: u32, shape: 14, role: inout, align: 8}
params: {block: [32, 160]}
stages:
  - {entry: histogram, grid: "ceil_div(quads, block)", block: block, args: [x, bins, totals, quads]}
data:
  bytes: {fill: {x: bits, bins: zero, totals: zero}}
reference:
  stages: [{entry: histogram_slowly, grid: 1, block: 1, args: [x, bins, totals, 4 * quads]}]
  compare: {bins: bits, totals: bits}
shapes:
  tune: [quads=1000]
  check: [quads=201]
