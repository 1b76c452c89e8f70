/* What the generator must know of CUDA that was written for nvcc. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/files.h"

#define KG_CUDA_FOLDER "kgen/cuda/"
#define KG_CUDA_RUNTIME KG_CUDA_FOLDER "runtime.cuh"

/* kgen's header that stands in for one of the toolkit or the system, or NULL. */
const char *kg_stand_in_header(const char *name, size_t length);

/* Copies a line, and marks each `extern __shared__` array in it with KGEN_DYNAMIC_SHARED. */
void kg_mark_dynamic_shared(const char *line, const char *end, FILE *out);

bool kg_declares_template_parameter(kg_bytes text, const char *name);

bool kg_defines_macro(kg_bytes text, const char *name);
