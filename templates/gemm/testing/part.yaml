# The data and the verification of every path.

let:
  test_block: "target.vendor == cpu ? 1 : 128"
  test_grid: "target.vendor == cpu ? 4 : 16 * target.multiprocessors"

workspace:
  a_values: {dtype: f32, shape: [k, "round_up(m, 8)"]}
  b_values: {dtype: f32, shape: [k, "round_up(n, 8)"]}
  norms: {dtype: f64, shape: [m + n]}

data:
  randn: {timed: true}
  varied: {}  # rows and blocks of many sizes, and a NaN or an infinity in every seventh row
  exact: {}   # no addition rounds, and all but some 64 products cancel
  extreme: {} # the same, with the least scales against the greatest

generate:
  - {entry: gemm_generate, source: testing/generate.cu, grid: test_grid, block: test_block,
     args: [a, b, a_scale, b_scale, a_factor, b_factor, bias, m, n, k, data, {i64: seed}]}

reference:
  stages:
    - {entry: gemm_decode, source: testing/reference.cu, grid: test_grid, block: test_block,
       args: [a, b, a_scale, b_scale, a_values, b_values, m, n, k]}
    - {entry: gemm_multiply, source: testing/reference.cu, grid: test_grid, block: test_block,
       args: [a_values, b_values, a_factor, b_factor, bias, c, m, n, k]}
  check:
    - {entry: gemm_measure, source: testing/check.cu, grid: test_grid, block: test_block,
       args: [a, b, a_scale, b_scale, norms, m, n, k, data]}
    - {entry: gemm_check, source: testing/check.cu, grid: test_grid, block: test_block,
       args: [c, expected.c, norms, a_factor, b_factor, bias, m, n, k, data, faults]}
