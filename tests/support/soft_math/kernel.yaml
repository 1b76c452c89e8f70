name: soft_math
source: functions.cu
dims: {count: {max: 1 << 20}, which: {min: 0, max: 63}}
tensors:
  a: {dtype: f64, shape: count}
  b: {dtype: f64, shape: count}
  wide: {dtype: f64, shape: count, role: out}
  narrow: {dtype: f32, shape: count, role: out}
stages:
  - {entry: evaluate, grid: "ceil_div(count, 64)", block: 64, args: [a, b, wide, narrow, count, which]}
shapes: {check: [count=1 which=0]}
