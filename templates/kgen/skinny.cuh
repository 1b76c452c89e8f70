// The product of many rows of weights and a few tokens, as fast as the weights can be read.
//
// The weights are the matrix instruction's 16 lines. A block's waves take the steps of k in turn,
// and add their sums at the end. A *slice* is what a lane holds of one line for one *unit* of k.
// `Operands` says what those are. Rows are counted within the tile.
//
//   WeightSlice, TokenSlice
//   multiply(sums, weights, tokens)   of arrays of slices, by way of multiply_parts
//
// sum_from_registers takes any layout on any target. It also needs:
//
//   bool is_inside(unit, count)       whether those units can be loaded with no guards
//   load_weights<is_inside>(row, unit), load_tokens<is_inside>(row, unit)
//                                     zeros for a unit past the end of k
//
// Rings keep far more bytes on their way, where copies need no registers. They need:
//
//   Stage<Crew>                       the Shelves that hold one step of a crew
//   fill(stage, crew, unit)           starts the copies
//   read_weights(stage, row, unit), read_tokens(stage, row, unit)
//                                     the lane's, of the lines from that row of the stage
//
// On sm_90, kgen/skinny/boxes.cuh lets the copy engine fill them.
#pragma once

#include "kgen/skinny/registers.cuh"
#include "kgen/skinny/shared.cuh"
