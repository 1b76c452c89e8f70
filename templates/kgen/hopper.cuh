// What only sm_90 has: tile copies, barriers in shared memory, and products by four waves at once.
// A stage that includes this needs `when: target.sm == 90`.
#pragma once

#include "kgen/hopper/main_loop.cuh"
#include "kgen/hopper/pockets.cuh"
