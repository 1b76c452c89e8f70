// What every kernel gets without asking: one vocabulary for all targets. docs/device-code.md lists
// it. The generated stub defines KGEN_WAVE, KGEN_THREADS and KGEN_OCCUPANCY first.
#pragma once

#if defined(__HIP__)
#include "kgen/amd.cuh"
#elif defined(__CUDACC__)
#include "kgen/nvidia.cuh"
#else
#include "kgen/cpu.cuh"
#endif

#include "kgen/numbers.cuh"
#include "kgen/signature.cuh"

// Starts a kernel, with the launch bounds of its stage: KGEN_KERNEL name(parameters) { ... }
#define KGEN_KERNEL extern "C" __global__ void KGEN_LAUNCH_BOUNDS
