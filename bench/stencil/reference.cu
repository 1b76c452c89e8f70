__global__ void stencil_reference(const float *image, const float *weights, float *result,
                                  int width) {
    int y = blockIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    double sum = 0;
    for (int tap = 0; tap < 25; tap++)
        sum += double(weights[tap]) * image[(y + tap / 5) * (width + 4) + x + tap % 5];
    result[y * width + x] = float(sum);
}
