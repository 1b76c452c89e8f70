// Each output must be the rounding of a number that f32 arithmetic could have reached.
#include "kgen/testing.cuh"

using namespace kgen;

using Element = DTYPE_T;

// Not every target has exp for doubles. The second factor makes up for rounding the argument.
__device__ double exponential(double x) {
    float rounded = float(min(max(x, -200.0), 200.0));
    return fabs(x) < 200 ? expf(rounded) * (1 + (x - rounded)) : expf(rounded);
}

__device__ float as_stored(double x) {
    return to_float(from_float<Element>(float(x)));
}

KGEN_KERNEL swiglu_check(const Element *x, const Element *y, i64 rows, i64 inter, float alpha,
                         float beta, float limit, Faults *faults) {
    for_each_in_grid(rows * inter, [&](i64 i) {
        const Element *row = x + i / inter * 2 * inter;
        i64 column = i % inter;
        double gate = to_float(row[LAYOUT == LAYOUT_CHUNKED ? column : 2 * column]);
        double up = to_float(row[LAYOUT == LAYOUT_CHUNKED ? inter + column : 2 * column + 1]);
        if (gate - gate != 0 || up - up != 0)
            return;

        double v = LIMIT_AFTER_ACTIVATION ? gate : min(gate, limit), power = 0 - alpha * v;
        double activated = v / (1 + exponential(power));
        if (LIMIT_AFTER_ACTIVATION)
            activated = min(activated, limit);
        double factor = (up < 0 ? -1 : 1) * min(fabs(up), limit) + beta, exact = activated * factor;

        // An exponential magnifies its argument's rounding, and a sigmoid below 2^-126 may be lost.
        double relative = 0x1p-22 * (3 + min(max(power, 0.0), 100.0));
        double lost = (power > 87 ? fabs(v) * 0x1p-125 : 0) + 0x1p-148;
        double error = relative * fabs(exact) + lost * fabs(factor) + 0x1p-149;
        float got = to_float(y[i]);
        expect(faults, got >= as_stored(exact - error) && got <= as_stored(exact + error),
               "y is not the SwiGLU of x", i);
    });
}
