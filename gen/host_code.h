/* A file written for nvcc often holds its kernel's launcher, which no device compiler can read. */
#pragma once

/* Overwrites with blanks each declaration that plainly belongs to the host: one that is not marked
 * for the device, and that launches a kernel, uses the CUDA runtime, is main, or names another such
 * function. Line ends and directives stay. */
void kg_blank_host_code(char *text);
