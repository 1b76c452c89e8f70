name: narrow
source: conversions.cu
options: {dtype: [f32, f16, bf16]}
dims: {count: {max: 1 << 20}, exponent: {min: 0, max: 253}}
tensors:
  x: {dtype: dtype, shape: [count, 8]}
  fp8: {dtype: u8, shape: [4, count, 8], role: out}
  fp4: {dtype: u8, shape: [count, 4], role: out}
stages:
  - {entry: convert, grid: count, block: 1, args: [x, fp8, fp4, exponent]}
