#include <math.h>

#include "functions.h"
#include "kgen/cuda/soft_math.cuh"

__global__ void evaluate(const double *a, const double *b, double *wide, float *narrow, int count,
                         int which) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, next = 0;
    if (i >= count)
        return;
#define UNARY(name, error)                                                                         \
    if (which == next++)                                                                           \
        wide[i] = kgen::soft::name(a[i]), narrow[i] = kgen::soft::name(float(a[i]));
#define BINARY(name, error)                                                                        \
    if (which == next++)                                                                           \
        wide[i] = kgen::soft::name(a[i], b[i]),                                                    \
        narrow[i] = kgen::soft::name(float(a[i]), float(b[i]));
    EACH_FUNCTION(UNARY, BINARY)
}
