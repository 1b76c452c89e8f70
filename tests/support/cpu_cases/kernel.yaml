name: cpu_cases
summary: Small kernels that test the CPU target. The tests choose each launch's geometry.
dims:
  which: {min: 0}
tensors:
  words: {dtype: u32, shape: 1, role: inout}
stages:
  - {entry: cases, source: cases.cu, grid: 1, block: 1, args: [words, which]}
