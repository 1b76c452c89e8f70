// BLOCK and ITEMS are params of kernel.yaml.
__global__ void starter_kernel(const float *__restrict__ x, const float *__restrict__ y,
                               float *__restrict__ z, int n, float alpha) {
    int first = blockIdx.x * BLOCK * ITEMS + threadIdx.x;
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        int i = first + item * BLOCK;
        if (i < n)
            z[i] = alpha * x[i] + y[i];
    }
}
