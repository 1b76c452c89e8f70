name: vocabulary
summary: The wave and shared-memory words of device code, against plain loops. It runs on any target.
source: vocabulary.cu

options:
  word: [sum, least, most, running_sum, read_fixed, read_any, ballot, histogram, append]
dims:
  blocks: {max: 1024}
tensors:
  x: {dtype: u32, shape: [blocks, 256]}
  y: {dtype: u32, shape: [blocks, 256], role: out}

stages:
  - {entry: together, grid: blocks, block: 256, shared: 4096, args: [x, y]}

data:
  any_bits: {fill: {x: bits}}
  few_values: {fill: {x: {uniform: [0, 3]}}}
reference:
  stages:
    - {entry: alone, grid: blocks, block: 256, args: [x, y]}
  compare: {y: bits}
shapes:
  check:
    - word=sum blocks=2
    - word=least blocks=2
    - word=most blocks=2
    - word=running_sum blocks=2
    - word=read_fixed blocks=2
    - word=read_any blocks=2
    - word=ballot blocks=2
    - word=histogram blocks=2
    - word=append blocks=2
