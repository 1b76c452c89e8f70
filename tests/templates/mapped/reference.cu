__global__ void add_slowly(const int *x, const int *extra, int *y, int cols) {
    for (long i = long(blockIdx.x) * cols, end = i + cols; i < end; i++)
        y[i] = x[i] + (extra ? 2 * extra[i] : 0);
}
