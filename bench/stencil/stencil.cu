// A 5 x 5 filter, for bench/tuners.py. The image has 4 more rows and columns than the result, whose
// sizes are multiples of every block's.

constexpr int side = 5;

__global__ void stencil(const float *__restrict__ image, const float *__restrict__ weights,
                        float *__restrict__ result, int width) {
    int top = blockIdx.y * BLOCK_Y * TILE_Y + threadIdx.y;
    int left = blockIdx.x * BLOCK_X * TILE_X + threadIdx.x;
    int pitch = width + side - 1;

    float sums[TILE_Y][TILE_X] = {};
#pragma unroll 1
    for (int dy = 0; dy < side; dy++)
        for (int dx = 0; dx < side; dx++)
            for (int y = 0; y < TILE_Y; y++)
                for (int x = 0; x < TILE_X; x++)
                    sums[y][x] += weights[dy * side + dx] *
                                  image[(top + y * BLOCK_Y + dy) * pitch + left + x * BLOCK_X + dx];

    for (int y = 0; y < TILE_Y; y++)
        for (int x = 0; x < TILE_X; x++)
            result[(top + y * BLOCK_Y) * width + left + x * BLOCK_X] = sums[y][x];
}
