name: conv2d
summary: A square filter over an image, with zeros beyond its edges.

options: {filter_size: {values: [3, 5, 7, 9, 15], default: 7}}
dims: {height: {max: 32768}, width: {max: 32768}}
tensors:
  image: {dtype: f32, shape: [height, width]}
  filter: {dtype: f32, shape: [filter_size, filter_size]}
  result: {dtype: f32, shape: [height, width], role: out}

params:
  block_x: {values: [16, 32, 64, 128, 256], default: 32}
  block_y: {values: [1, 2, 4, 8, 16], default: 8}
  tile_x: {values: [1, 2, 3, 4], help: outputs of a thread along a row}
  tile_y: {values: [1, 2, 4, 8], help: outputs of a thread along a column}
  use_shared: {values: [0, 1], default: 1}
  padding: {values: [0, 1], when: use_shared && block_x < 32, help: against bank conflicts}
  read_only: {values: [0, 1], help: load the image with __ldg}
let:
  patch_width: block_x * tile_x + filter_size - 1 + 31 * padding
  patch_height: block_y * tile_y + filter_size - 1
constraints:
  - block_x * block_y >= 64 && block_x * block_y <= 1024
  - use_shared * patch_width * patch_height * 4 <= 48 * 1024

stages:
  - entry: conv2d
    source: conv2d.cu
    grid: ["ceil_div(width, block_x * tile_x)", "ceil_div(height, block_y * tile_y)"]
    block: [block_x, block_y]
    args: [image, filter, result, height, width]
reference:
  stages:
    - {entry: conv2d_reference, source: reference.cu, grid: ["ceil_div(width, 64)", height],
       block: 64, args: [image, filter, result, height, width]}
  compare: {result: {relative: 1e-5, absolute: 1e-4}}

cost:
  bytes: 8 * height * width
  operations: 2 * height * width * filter_size * filter_size
shapes:
  tune: [height=4096 width=4096]
  check: [height=37 width=301, height=150 width=19 filter_size=3]
