// A block for each row, with factors in double precision.
#include "kgen/testing.cuh"

using namespace kgen;

using Weight = DTYPE_T;

struct Problem {
    const float *max_logit;
    i64 heads, kv_heads, head_dim, rope_dim, v_dim;
    double threshold, alpha;

    __device__ i64 group_rows(bool in_kv) const {
        if (KIND == KIND_GQA)
            return (heads / kv_heads + 2) * head_dim;
        return head_dim + (in_kv ? v_dim : rope_dim);
    }

    __device__ double eta(i64 group) const {
        double largest = threshold;
        for (i64 head = group * heads / kv_heads; head < (group + 1) * heads / kv_heads; head++)
            if (max_logit[head] > largest && max_logit[head] != infinity())
                largest = max_logit[head];
        return threshold / largest;
    }

    // The power of eta that a group's row takes.
    __device__ double share(bool in_kv, i64 row) const {
        if (KIND == KIND_MLA)
            return row < head_dim ? (in_kv ? 1 - alpha : alpha) : (in_kv ? 0 : 1);
        i64 query_rows = heads / kv_heads * head_dim;
        return row < query_rows ? alpha : row < query_rows + head_dim ? 1 - alpha : 0;
    }

    // Calls visit(index, is_scaled, factor) for each element of a matrix.
    template <typename Visit>
    __device__ void for_each_element(bool in_kv, i64 cols, Visit visit) const {
        for (i64 row = blockIdx.x; row < kv_heads * group_rows(in_kv); row += gridDim.x) {
            double root = eta(row / group_rows(in_kv)), factor = 1;
            double exponent = root < 1 ? share(in_kv, row % group_rows(in_kv)) : 0;
            bool is_scaled = exponent > 0;
            // Each binary digit of the exponent stands for one more square root.
            for (int digit = 0; digit < 40 && exponent > 0; digit++, root = sqrt(root)) {
                factor *= exponent >= 1 ? root : 1;
                exponent = 2 * (exponent - floor(exponent));
            }
            for (i64 column = threadIdx.x; column < cols; column += blockDim.x)
                visit(row * cols + column, is_scaled, float(factor));
        }
    }
};

KGEN_KERNEL qk_clip_reference(const float *max_logit, Weight *weights, float *masters, int in_kv,
                              int heads, int kv_heads, int head_dim, int rope_dim, int v_dim,
                              int columns, float threshold, float alpha) {
    Problem problem = {max_logit, heads, kv_heads, head_dim, rope_dim, v_dim, threshold, alpha};
    problem.for_each_element(in_kv, columns, [&](i64 i, bool is_scaled, float factor) {
        if (is_scaled)
            weights[i] = from_float<Weight>(to_float(weights[i]) * factor);
        if (is_scaled && masters)
            masters[i] *= factor;
    });
}

template <typename T>
__device__ i64 bits_of(T x) {
    if constexpr (is_same<T, float>)
        return bit_cast<u32>(x);
    else
        return x.bits;
}

// A factor that is a few units off in its last place can tip a 16-bit rounding.
template <typename T>
__device__ void expect_match(Faults *faults, T got, T expected, bool is_scaled, i64 at) {
    i64 apart = max(bits_of(got) - bits_of(expected), bits_of(expected) - bits_of(got));
    bool is_nan = to_float(got) != to_float(got),
         wants_nan = to_float(expected) != to_float(expected);
    if (is_scaled)
        expect(faults, is_nan == wants_nan && (is_nan || apart <= (is_same<T, float> ? 8 : 1)),
               "a scaled element differs from the reference", at);
    else
        expect(faults, apart == 0, "an element that must keep its bits has changed", at);
}

KGEN_KERNEL qk_clip_check(const float *max_logit, const Weight *weights, const float *masters,
                          const Weight *right_weights, const float *right_masters, int in_kv,
                          int heads, int kv_heads, int head_dim, int rope_dim, int v_dim,
                          int columns, float threshold, Faults *faults) {
    Problem problem = {max_logit, heads, kv_heads, head_dim, rope_dim, v_dim, threshold, 0.5};
    problem.for_each_element(in_kv, columns, [&](i64 i, bool is_scaled, float) {
        expect_match(faults, weights[i], right_weights[i], is_scaled, i);
        if (masters)
            expect_match(faults, masters[i], right_masters[i], is_scaled, i);
    });
}
