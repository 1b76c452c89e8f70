// Keep this plain enough to be sure of. It is never timed.
__global__ void starter_reference(const float *x, const float *y, float *z, int n, float alpha) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        z[i] = alpha * x[i] + y[i];
}
