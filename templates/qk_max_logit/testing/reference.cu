#include "shape.cuh"

using Eight = Vector<DTYPE_T, 8>;

__device__ inline float larger(float a, float b) {
    return a != a || b != b ? a + b : fmaxf(a, b);
}

// A thread for each query and head. It takes several keys at once, to read the query less often.
KGEN_KERNEL qk_max_logit_of_rows(const Eight *q, const Eight *k, float *row_maxima, i64 batch,
                                 i64 seq_q, i64 seq_kv, i64 heads, i64 kv_heads, int head_dim,
                                 float scale) {
    constexpr int at_once = 4;
    const Tensor queries = {batch, seq_q, heads}, keys = {batch, seq_kv, kv_heads};
    const int width = head_dim / 8;
    for_each_in_grid(queries.rows(), [&](i64 number) {
        Row row = queries.row(number);
        i64 last = last_visible_key(row.position, seq_q, seq_kv);
        i64 kv_head = row.head / (heads / kv_heads);
        float largest = -infinity();
        for (i64 first = 0; first <= last; first += at_once) {
            float sums[at_once] = {};
            for (int d = 0; d < width; d++) {
                Eight query = q[queries.index(row) * width + d];
                for (int j = 0; j < at_once; j++) {
                    Eight key =
                        k[keys.index({row.sequence, min(first + j, last), kv_head}) * width + d];
                    for (int i = 0; i < 8; i++)
                        sums[j] = fmaf(to_float(query.items[i]), to_float(key.items[i]), sums[j]);
                }
            }
            for (float sum : sums)
                largest = larger(largest, scale * sum);
        }
        row_maxima[number] = largest;
    });
}

KGEN_KERNEL qk_max_logit_of_heads(const float *row_maxima, float *max_logit, i64 tokens,
                                  i64 heads) {
    for_each_in_grid(heads, [&](i64 head) {
        float largest = ACCUMULATE ? max_logit[head] : -infinity();
        for (i64 token = 0; token < tokens; token++)
            largest = larger(largest, row_maxima[head * tokens + token]);
        max_logit[head] = largest;
    });
}
