name: estimated
summary: A copy whose variants are the cheaper on paper the worse they are.
source: estimated.cu

dims:
  n: {max: 1 << 40}
tensors:
  x: {dtype: f32, shape: [n]}
  y: {dtype: f32, shape: [n], role: out}

params:
  kind: [slow, good, wrong_in_wide_waves, wrong_past_one_block, wrong_by_a_fact, part_of_a_wave,
         gpu_only, spills, too_big, syntax]
constants:
  shortfall: kind == wrong_by_a_fact && target.vendor == amd

stages:
  - entry: copy
    grid: ceil_div(n, 256)
    block: 256
    shared: "kind == too_big ? 40000 : 0"
    args: [x, y, {i64: n}]
    cost:
      instructions: "kind == slow ? 9000 : kind == good ? 3000 : kind == gpu_only ? 2900 : 100"

reference:
  stages:
    - {entry: copy_slowly, grid: 1, block: 1, args: [x, y, {i64: n}]}
  compare: {y: bits}
shapes:
  tune: [n=100000000]
