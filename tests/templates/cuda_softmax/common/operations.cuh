#pragma once

#include <float.h>
#include <math.h>

struct Sum {
    __host__ __device__ static float identity() { return 0.f; }
    __host__ __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
    __host__ __device__ static float identity() { return -FLT_MAX; }
    __host__ __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};
