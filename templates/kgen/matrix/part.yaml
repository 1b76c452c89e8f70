# Which types the target's matrix instructions take at full speed, beside f16 and bf16. A kernel
# should choose by these, so that the CPU target runs the logic of the GPU that it stands in for.
# On their own, `cpu` follows sm_89 and `cpu64` follows gfx950.
let:
  matrix_has_scales: target.wave == 64 && (target.gfx == 0 || target.gfx >= 0x950)
  # On sm_90 and sm_100, mma.sync takes FP8 but widens it to f16 first.
  matrix_has_fp8: matrix_has_scales || target.vendor == cpu || target.sm == 89 || target.sm >= 120
  matrix_has_fnuz: target.gfx == 0x942
  matrix_has_copies: target.wave == 32 || matrix_has_scales # of chunks, straight to shared memory
