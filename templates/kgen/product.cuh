// A block's tile of a * transpose(b) on the matrix units of any target. docs/device-code.md shows
// how the pieces fit.
#pragma once

#include "kgen/product/loaders.cuh"
#include "kgen/product/loop.cuh"
#include "kgen/product/order.cuh"
#include "kgen/product/scales.cuh"
