__global__ void conv2d_reference(const float *image, const float *filter, float *result, int height,
                                 int width) {
    int y = blockIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x >= width)
        return;
    double sum = 0;
    for (int dy = 0; dy < FILTER_SIZE; dy++)
        for (int dx = 0; dx < FILTER_SIZE; dx++) {
            int row = y + dy - FILTER_SIZE / 2, column = x + dx - FILTER_SIZE / 2;
            if (row >= 0 && row < height && column >= 0 && column < width)
                sum += double(image[row * width + column]) * filter[dy * FILTER_SIZE + dx];
        }
    result[y * width + x] = float(sum);
}
