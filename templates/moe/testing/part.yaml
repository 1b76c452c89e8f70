# The data and the verification of every path.

let:
  test_block: "target.vendor == cpu ? 1 : 128"
  test_grid: "target.vendor == cpu ? 4 : 16 * target.multiprocessors"

workspace:
  plain_experts: {dtype: i32, shape: [pairs]}
  plain_weights: {dtype: f32, shape: [pairs]}
  plain_order: {dtype: i32, shape: [pairs], help: the pairs of each expert in turn}
  plain_ends: {dtype: i32, shape: [experts], help: where each expert's end}
  plain_sums: {dtype: f32, shape: [pairs, "max(fc1_n, hidden)"], help: of either product}
  plain_inputs: {dtype: f32, shape: [pairs, "max(inter, hidden)"]}

data:
  even: {timed: true, omit: [router_weights, fc1_zero_point, fc2_zero_point, fc1_bias, fc2_bias]}
  skewed: {timed: true, omit: [router_weights, fc1_zero_point, fc2_zero_point]}
  # Every token has the same experts, and some tokens' weights sum to 0.
  crowded: {omit: [fc2_zero_point, fc1_bias]}
  # Logits that are equal, zeros of either sign, huge or -inf.
  tied: {omit: [router_weights, fc1_zero_point, fc2_bias]}
  # An output is the sum of a few terms of one sign, so one wrong term shows.
  sparse: {omit: [router_weights, fc1_bias, fc2_bias]}

generate:
  - {entry: moe_generate, source: testing/generate.cu, grid: test_grid, block: test_block,
     args: [x, router_logits, router_weights, fc1_weight, fc1_scale, fc1_zero_point, fc1_bias,
            fc2_weight, fc2_scale, fc2_zero_point, fc2_bias, tokens, hidden, inter, experts, top_k,
            beta, limit, data, {i64: seed}]}

reference:
  stages:
    - {entry: moe_choose, source: testing/reference.cu, grid: test_grid, block: test_block,
       args: [router_logits, router_weights, plain_experts, plain_weights, tokens, experts, top_k]}
    - {entry: moe_gather, source: testing/reference.cu, grid: test_grid, block: test_block,
       args: [x, plain_experts, plain_order, plain_ends, plain_inputs, pairs, hidden, experts,
              top_k]}
    - {entry: moe_multiply, source: testing/reference.cu, grid: test_grid, block: test_block,
       args: [plain_inputs, fc1_weight, fc1_scale, fc1_zero_point, fc1_bias, plain_order,
              plain_ends, plain_sums, experts, fc1_n, hidden]}
    - {entry: moe_activate, source: testing/reference.cu, grid: test_grid, block: test_block,
       args: [plain_sums, plain_inputs, pairs, inter, alpha, beta, limit]}
    - {entry: moe_multiply, source: testing/reference.cu, grid: test_grid, block: test_block,
       args: [plain_inputs, fc2_weight, fc2_scale, fc2_zero_point, fc2_bias, plain_order,
              plain_ends, plain_sums, experts, hidden, inter]}
    - {entry: moe_mix, source: testing/reference.cu, grid: test_grid, block: test_block,
       args: [plain_sums, plain_weights, y, tokens, hidden, top_k]}
  check:
    - {entry: moe_check, source: testing/check.cu, grid: "min(tokens, test_grid)",
       block: test_block, args: [y, expected.y, tokens, hidden, inter, alpha, data, faults]}
