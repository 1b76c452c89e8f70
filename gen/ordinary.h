/* What the generator must know of CUDA that was written for nvcc. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/files.h"

#define KG_CUDA_FOLDER "kgen/cuda/"
#define KG_CUDA_RUNTIME KG_CUDA_FOLDER "runtime.cuh"

/* kgen's header that stands in for one of the toolkit or the system, or NULL. */
const char *kg_stand_in_header(const char *name, size_t length);

/* Copies the text, and puts runtime.cuh's macros into the two forms that need them:
 * `extern __shared__ T x[]` and `__shared__ alignas(N)`. A `__grid_constant__ CUtensorMap`
 * becomes a reference, since the kernel is called by another. */
void kg_mark_declarations(const char *text, FILE *out);

/* Whether text, so marked, needs runtime.cuh even if it includes nothing. */
bool kg_needs_cuda_runtime(const char *text);
