// No includes, as nvcc allows.
#ifndef TILE
#define TILE 16
#endif

__constant__ float gains[4] = {1.f, -1.f, 0.5f, 2.f};

static __device__ inline float finish(float sum, int column, bool relu) {
    sum *= gains[column % 4];
    return relu && sum < 0 ? 0 : sum;
}

// n is a multiple of 4.
extern "C" __global__ __launch_bounds__(TILE *TILE, 2) void matmul(const float *a, const float4 *b,
                                                                   float4 *c, unsigned m,
                                                                   unsigned n, long k, bool relu) {
    __shared__ alignas(16) float a_tile[TILE][TILE + 1];
    extern __shared__ __align__(16) float4 b_tile[][TILE];
    const uint3 own = threadIdx;
    const dim3 size = blockDim;
    unsigned row = blockIdx.y * size.y + own.y, column = blockIdx.x * size.x + own.x;
    float4 sum = make_float4(0, 0, 0, 0);
    for (long start = 0; start < k; start += TILE) {
        a_tile[own.y][own.x] = row < m && start + own.x < k ? a[row * k + start + own.x] : 0.f;
        b_tile[own.y][own.x] =
            column < n / 4 && start + own.y < k ? b[(start + own.y) * (n / 4) + column] : float4{};
        __syncthreads();
#pragma unroll 4
        for (int i = 0; i < TILE; i++) {
            float left = a_tile[own.y][i];
            float4 right = b_tile[i][own.x];
            sum = {fmaf(left, right.x, sum.x), fmaf(left, right.y, sum.y),
                   __fmaf_rn(left, right.z, sum.z), fma(left, right.w, sum.w)};
        }
        __syncthreads();
    }
    if (row < m && column < n / 4)
        c[row * (n / 4) + column] = make_float4(finish(sum.x, 0, relu), finish(sum.y, 1, relu),
                                                finish(sum.z, 2, relu), finish(sum.w, 3, relu));
}

extern "C" void launch(const float *a, const float *b, float *c, int m, int n, int k,
                       cudaStream_t stream) {
    dim3 grid((n / 4 + TILE - 1) / TILE, (m + TILE - 1) / TILE), block(TILE, TILE);
    matmul<<<grid, block, sizeof(float4) * TILE * TILE, stream>>>(a, (const float4 *)b, (float4 *)c,
                                                                  m, n, k, true);
}

static __global__ void matmul_slowly(const float *a, const float *b, float *c, int n, int k,
                                     int relu) {
    int row = blockIdx.y, column = blockIdx.x;
    float sum = 0;
    for (int i = 0; i < k; i++)
        sum = fmaf(a[row * k + i], b[i * n + column], sum);
    c[row * n + column] = finish(sum, column, relu);
}
