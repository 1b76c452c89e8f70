name: widen
summary: Every code under every scale byte, in every place of a word. It runs on any target.
source: widen.cu

options:
  element: [e2m1, e4m3, e5m2, e4m3fnuz, e5m2fnuz]
  scale: [none, e8m0, small, e4m3, as_f16]
tensors:
  y: {dtype: f32, shape: [256, 256, 8], role: out}

stages:
  - {entry: widen_words, grid: 256, block: 256, args: [y]}

reference:
  stages:
    - {entry: by_definition, grid: 256, block: 256, args: [y]}
  compare: {y: {relative: 0, absolute: 0}}
shapes:
  check:
    - element=e2m1 scale=none
    - element=e2m1 scale=e8m0
    - element=e2m1 scale=small
    - element=e2m1 scale=e4m3
    - element=e4m3 scale=none
    - element=e4m3 scale=e8m0
    - element=e4m3 scale=small
    - element=e4m3 scale=as_f16
    - element=e5m2 scale=e8m0
    - element=e5m2 scale=as_f16
    - element=e4m3fnuz scale=none
    - element=e5m2fnuz scale=none
