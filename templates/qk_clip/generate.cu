// The logits of the test data, placed around whatever the threshold is.
#include "kgen/testing.cuh"

using namespace kgen;

__device__ float draw(int data, u64 seed, i64 head, int group_heads, float threshold) {
    float u = random_uniform(seed, head), largest = 0x1.fffffep127f;
    float over = fminf(threshold * (1.5f + 8 * u), largest);
    if (data == DATA_CLIPPED)
        return over;
    const float harmless[] = {threshold, threshold * u, 0,           -0.0f,
                              -over,     infinity(),    -infinity(), bit_cast<float>(0x7fc00000)};
    const float excessive[] = {over, over, bit_cast<float>(bit_cast<u32>(threshold) + 1),
                               fminf(threshold * exp2f(100 * u), largest)};
    u64 random = random_bits(seed + 1, head);
    bool may_be_over = data != DATA_CALM && (head / group_heads + data) % 3 != 0;
    return may_be_over && random % 4 ? excessive[random >> 8 & 3] : harmless[random >> 8 & 7];
}

KGEN_KERNEL qk_clip_generate(float *max_logit, int heads, int group_heads, float threshold,
                             int data, i64 seed) {
    for_each_in_grid(heads,
                     [&](i64 i) { max_logit[i] = draw(data, seed, i, group_heads, threshold); });
}
