// A block computes a rectangle of the result from a patch of the image, which is larger by the
// filter's reach. A thread's outputs are next to each other down a column, so that they share their
// loads, and a block's width apart along a row, so that a warp's loads are contiguous.

constexpr int reach = FILTER_SIZE / 2;
constexpr int patch_width = BLOCK_X * TILE_X + 2 * reach;
constexpr int patch_height = BLOCK_Y * TILE_Y + 2 * reach;

__device__ __forceinline__ float pixel(const float *image, int y, int x, int height, int width) {
    if (y < 0 || y >= height || x < 0 || x >= width)
        return 0;
    return READ_ONLY ? __ldg(&image[y * width + x]) : image[y * width + x];
}

__global__ void conv2d(const float *image, const float *__restrict__ filter, float *result,
                       int height, int width) {
    int top = blockIdx.y * BLOCK_Y * TILE_Y, left = blockIdx.x * BLOCK_X * TILE_X;
    int first_row = threadIdx.y * TILE_Y;

#if USE_SHARED
    // In a narrow block, a warp spans two threads' rows. Padding puts those 16 banks apart.
    constexpr int pad = PADDING ? (16 / TILE_Y - patch_width) & (32 / TILE_Y - 1) : 0;
    __shared__ float patch[patch_height][patch_width + pad];
    for (int y = threadIdx.y; y < patch_height; y += BLOCK_Y)
        for (int x = threadIdx.x; x < patch_width; x += BLOCK_X)
            patch[y][x] = pixel(image, top + y - reach, left + x - reach, height, width);
    __syncthreads();
#endif

    float sums[TILE_Y][TILE_X] = {};
    for (int dx = 0; dx < FILTER_SIZE; dx++) {
#pragma unroll
        for (int row = 0; row < TILE_Y + 2 * reach; row++) {
#pragma unroll
            for (int tx = 0; tx < TILE_X; tx++) {
                int y = first_row + row, x = threadIdx.x + tx * BLOCK_X + dx;
#if USE_SHARED
                // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): threadIdx is within the block
                float value = patch[y][x];
#else
                float value = pixel(image, top + y - reach, left + x - reach, height, width);
#endif
#pragma unroll
                for (int ty = 0; ty < TILE_Y; ty++)
                    if (row >= ty && row - ty < FILTER_SIZE)
                        sums[ty][tx] += value * filter[(row - ty) * FILTER_SIZE + dx];
            }
        }
    }

#pragma unroll
    for (int ty = 0; ty < TILE_Y; ty++) {
#pragma unroll
        for (int tx = 0; tx < TILE_X; tx++) {
            int y = top + first_row + ty, x = left + threadIdx.x + tx * BLOCK_X;
            if (y < height && x < width)
                result[y * width + x] = sums[ty][tx];
        }
    }
}
