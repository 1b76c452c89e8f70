/* A file written for nvcc often holds its kernel's launcher, which no device compiler can read. */
#pragma once

#include <stdio.h>

/* Copies the text with KGEN_HOST_BODY, a trap, for the body of main and of each function that is
 * not marked for the device and that launches a kernel or uses the CUDA runtime. Every declaration,
 * directive and line end stays, so no name changes its meaning, and a wrong guess is never quiet.
 */
void kg_trap_host_code(const char *text, FILE *out);
