// Quantises each run of y as it is made, for the row-wise formats that need one pass.
#include "kgen/quantize/start.cuh"
#include "row.cuh"

KGEN_KERNEL norm_fused(const DTYPE_T *x, const DTYPE_T *gamma, const DTYPE_T *beta, float *mean,
                       float *rstd, const float *scale, u8 *q, u8 *q_scale, float *q_factor,
                       float *amax, u32 rows, u32 cols, float eps) {
    quantize::Result<quantize::rowwise> result = {{q, q_scale, rows, cols}};
    auto prepare = [&] { quantize::start(result, scale, amax, nullptr, q_factor); };
    u32 largest = 0;
    auto put = [&](auto span, Run run) {
        if (!span.has(0))
            run = {};
        result.put(run, team_row(), span.first + span.offset);
        if (quantize::is_delayed)
            largest = max(largest, amax_bits(run));
    };
    normalize({x, gamma, beta, mean, rstd, rows, cols, eps}, true, prepare, put);
    if (quantize::is_delayed)
        quantize::raise_amax(amax, largest);
}
