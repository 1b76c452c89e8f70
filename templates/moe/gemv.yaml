# The path for decoding, in gemv/: two launches, and no grouping. It shares skinny.yaml's params.

let:
  # An expert that two tokens choose is read twice. That may cost what grouping would.
  gemv_suits: >
    tokens <= 16 && top_k <= 32 &&
    pairs * (pairs - top_k) * (fc1_bytes + fc2_bytes) / (2 * experts) <= 16 << 20

constants:
  gemv_columns: few_fc2_columns
  gemv_slots: next_pow2(top_k)

constraints:
  - require: path != gemv || top_k <= 256 && tokens <= 65535
    message: the gemv path takes at most 65535 tokens, and a top_k up to 256
  - prefer: path != gemv || gemv_suits || pairs <= experts && tokens <= 16

stages:
  - entry: moe_gemv_fc1
    source: gemv/fc1.cu
    when: path == gemv
    grid: ["ceil_div(fc1_n, fc1_tile_n)", top_k, tokens]
    block: fc1_waves * target.wave
    shared: few_fc1_shared
    occupancy: fc1_occupancy
    overlap: true
    args: [x, router_logits, fc1_weight, fc1_scale, fc1_zero_point, fc1_bias, h,
           experts, top_k, alpha, beta, limit]
    cost:
      bytes: pairs * fc1_bytes + x_bytes + h_bytes
      matrix: few_fc1_matrix
      instructions: few_fc1_instructions
      waits: 2 + few_fc1_rounds
      barriers: 1 + fc1_staged
  - entry: moe_gemv_fc2
    source: gemv/fc2.cu
    when: path == gemv
    grid: ["ceil_div(hidden, few_fc2_columns)", tokens]
    block: fc2_waves * target.wave
    shared: few_fc2_shared
    occupancy: fc2_occupancy
    overlap: true
    args: [h, router_logits, router_weights, fc2_weight, fc2_scale, fc2_zero_point, fc2_bias, y,
           experts, top_k]
    cost:
      bytes: pairs * fc2_bytes + h_bytes + x_bytes
      matrix: few_fc2_matrix
      instructions: few_fc2_instructions
      waits: 2 + few_fc2_rounds
      barriers: 2 + fc2_staged
