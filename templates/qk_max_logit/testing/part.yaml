let:
  test_blocks: 16 * target.multiprocessors
  test_block: "target.vendor == cpu ? 1 : 128"

workspace:
  row_maxima: {dtype: f32, shape: [heads, batch, seq_q]}

data:
  randn: {timed: true, fill: {q: {normal: [0, 1]}, k: {normal: [0, 1]}}}
  # Every logit is below a filler's 0.
  negative: {fill: {q: {uniform: [-1, -0.25]}, k: {uniform: [0.25, 1]}}}
  # Every hidden pair is above 0, every visible one below, and the largest is on the mask's edge.
  edge: {}
  # One large logit for each head: at an end of each axis, and then mostly where tiles meet.
  corners: {fill: {q: {uniform: [-0.25, 0.25]}, k: {uniform: [-0.25, 0.25]}}}
  borders: {fill: {q: {uniform: [-0.25, 0.25]}, k: {uniform: [-0.25, 0.25]}}}
  # NaN and +inf in hidden pairs and fillers only.
  hidden: {fill: {q: {uniform: [-1, -0.25]}, k: {uniform: [0.25, 1]}}}
  # Heads in turn have one visible NaN, one +inf, neither, and only -inf.
  special: {fill: {q: {uniform: [-1, -0.25]}, k: {uniform: [0.25, 1]}}}

generate:
  - {entry: qk_max_logit_generate, source: testing/generate.cu,
     grid: test_blocks, block: test_block,
     args: [q, k, max_logit, {i64: batch}, {i64: seq_q}, {i64: seq_kv}, {i64: heads},
            {i64: kv_heads}, head_dim, scale, data, {i64: seed}]}

reference:
  stages:
    - {entry: qk_max_logit_of_rows, source: testing/reference.cu,
       grid: test_blocks, block: test_block,
       args: [q, k, row_maxima, {i64: batch}, {i64: seq_q}, {i64: seq_kv}, {i64: heads},
              {i64: kv_heads}, head_dim, scale]}
    - {entry: qk_max_logit_of_heads, source: testing/reference.cu, grid: 1, block: test_block,
       args: [row_maxima, max_logit, {i64: batch * seq_q}, {i64: heads}]}
  compare:
    max_logit: {relative: 4e-5} # 576 roundings of an f32 sum
