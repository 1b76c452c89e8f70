__global__ void eighth_slowly(const float *x, float *y) {
    float value = x[blockIdx.x];
    y[blockIdx.x] = RELU && value < 0 ? 0 : value / 8 * sizeof(ACC_T);
}
