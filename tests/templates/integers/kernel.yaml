name: integers
summary: Every code under every zero point, in both types and all widths. It runs on any target.
source: integers.cu

tensors:
  y: {dtype: f32, shape: [256, 64, 2, 28, 2], role: out} # a word has 4, 8 or 16 codes

stages:
  - {entry: widen_words, grid: 256, block: 64, args: [y]}

reference:
  stages:
    - {entry: by_definition, grid: 256, block: 64, args: [y]}
  compare: {y: {relative: 0, absolute: 0}}
shapes:
  check: [""]
