name: faulty
summary: One slow variant that is right, and many fast ones that are not.

dims:
  n: {min: 2}

tensors:
  x: {dtype: f32, shape: [n]}
  y: {dtype: f32, shape: [n], role: out}
  total: {dtype: f32, shape: [n], role: inout}

params:
  flaw:
    values: [none, inexact, gives_nan, on_zeros, on_odd_sizes, on_misaligned, unwritten, in_place,
             overrun, underrun, workspace_overrun, trusts_workspace, changes_input, race,
             leap, far, wild, crash, hang, syntax]
    default: none

constants:
  turns: "target.vendor == cpu ? 100000 : 100"

workspace:
  scratch: {dtype: f32, shape: [64]}

stages:
  - {entry: faulty, source: faulty.cu, grid: 1, block: 8, args: [x, y, total, scratch, n]}

data:
  ordinary: {timed: true, fill: {x: {uniform: [1, 2]}, total: {uniform: [0, 1]}}}
  zeros: {fill: {x: zero, total: zero}}

reference:
  stages:
    - {entry: faulty_reference, source: reference.cu, grid: 1, block: 1, args: [x, y, total, n]}
  compare: {y: {relative: 1e-4}, total: bits}

shapes:
  check: [n=9]
