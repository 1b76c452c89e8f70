// Where sums go: to c, through the factors, the bias and one rounding, or to a part of `partials`.
#pragma once

#include "layout.cuh"

namespace gemm {

// A row-major matrix, aligned to 16 bytes if its rows are. What falls outside it is dropped.
template <typename T>
struct Matrix {
    T *items;
    u32 rows, cols;

    __device__ bool holds(u32 row, u32 col) const { return row < rows && col < cols; }
    __device__ T *address(u32 row, u32 col) const { return items + (u64(row) * cols + col); }

    __device__ void put(u32 row, u32 col, float value) const {
        if (holds(row, col))
            *address(row, col) = from_float<T>(value);
    }

    // `col` is a multiple of N, and N elements are 4, 8 or 16 bytes.
    template <int N>
    __device__ __forceinline__ void put_run(u32 row, u32 col, const Packed<float, N> &run) const {
        using Words = Vector<u32, N * sizeof(T) / 4>;
        if (cols % (16 / sizeof(T)) != 0) {
#pragma unroll
            for (int i = 0; i < N; i++)
                put(row, col + i, run[i]);
        } else if (holds(row, col)) {
            *reinterpret_cast<Words *>(address(row, col)) = bit_cast<Words>(rounded<T>(run));
        }
    }
};

// The sums over one part of a split k.
struct Partial : Matrix<float> {
    __device__ Partial(float *partials, u32 part, u32 m, u32 n)
        : Matrix{partials + u64(part) * m * n, m, n} {}
};

// Making one reads the factors, so it must wait for the previous kernel.
class Result {
    const float *bias;
    float first_factor = 1, second_factor = 1;

  public:
    Matrix<DTYPE_T> c;

    __device__ Result(DTYPE_T *c, const float *a_factor, const float *b_factor, const float *bias,
                      u32 m, u32 n)
        : bias(bias), c{c, m, n} {
        if constexpr (has_factors) {
            // Their product may leave f32's range though the result does not. So may a sum times
            // one of them, but not both at once.
            float x = *a_factor, y = *b_factor, both = x * y;
            bool is_normal = fabsf(both) >= 0x1p-126f && fabsf(both) < infinity();
            bool x_is_larger = fabsf(x) > fabsf(y);
            first_factor = is_normal ? both : x_is_larger ? x : y;
            second_factor = is_normal ? 1 : x_is_larger ? y : x;
        }
    }

    __device__ float bias_of(u32 col) const { return BIAS && col < c.cols ? bias[col] : 0; }

    // An element of c, before its rounding.
    __device__ float finished(float sum, float its_bias) const {
        if constexpr (has_factors)
            return fmaf(sum * first_factor, second_factor, its_bias);
        else
            return BIAS ? sum + its_bias : sum;
    }

    __device__ void put(u32 row, u32 col, float sum) const {
        c.put(row, col, finished(sum, bias_of(col)));
    }

    template <int N>
    __device__ __forceinline__ void put_run(u32 row, u32 col, const Packed<float, N> &sums) const {
        c.put_run(row, col,
                  floats_from<N>([&](int i) { return finished(sums[i], bias_of(col + i)); }));
    }
};

} // namespace gemm
