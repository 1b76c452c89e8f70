name: starter
summary: z = alpha * x + y
dims: {n: {max: 1 << 30}} # sizes, known at run time
scalars: {alpha: {default: 2}}
tensors:
  x: {dtype: f32, shape: [n]}
  y: {dtype: f32, shape: [n]}
  z: {dtype: f32, shape: [n], role: out}
params: # what is tuned; the source sees each as a macro, in capitals
  block: {values: [64, 128, 256, 512], default: 256}
  items: [1, 2, 4]
stages:
  - {entry: starter_kernel, source: kernel.cu, args: [x, y, z, n, alpha],
     grid: "ceil_div(n, block * items)", block: block}
reference: # every variant must agree with it
  stages:
    - {entry: starter_reference, source: reference.cu, args: [x, y, z, n, alpha],
       grid: "ceil_div(n, 256)", block: 256}
  compare: {z: {relative: 1e-5, absolute: 1e-5}}
cost: {bytes: 12 * n}
shapes: {tune: [n=16777216], check: [n=10001]}
