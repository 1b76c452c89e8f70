name: stencil
summary: A 5 x 5 filter, on which bench/tuners.py compares tuners.

dims: {height: {max: 16384}, width: {max: 16384}}
tensors:
  image: {dtype: f32, shape: [height + 4, width + 4]}
  weights: {dtype: f32, shape: [5, 5]}
  result: {dtype: f32, shape: [height, width], role: out}

# bench/tuners.py gives the other tuners the same values.
params:
  block_x: [32, 64, 128, 256]
  block_y: [1, 2, 4, 8]
  tile_x: [1, 2, 4]
  tile_y: [1, 2, 4]
constraints:
  - height % 32 == 0 && width % 1024 == 0
  - block_x * block_y <= 1024

stages:
  - entry: stencil
    source: stencil.cu
    grid: [width / (block_x * tile_x), height / (block_y * tile_y)]
    block: [block_x, block_y]
    args: [image, weights, result, width]
reference:
  stages:
    - {entry: stencil_reference, source: reference.cu, grid: [width / 64, height], block: 64,
       args: [image, weights, result, width]}
  compare: {result: {relative: 1e-5, absolute: 1e-4}}

shapes:
  tune: [height=4096 width=4096]
  check: [height=32 width=1024]
