KGEN_KERNEL scale_reference(const float *x, const float *bias, float *y, int *calls, int n,
                            float factor) {
    for (int i = 0; i < n; i++)
        y[i] = x[i] * (SIGN == SIGN_MINUS ? -factor : factor) + (bias ? bias[i] : 0);
    if (calls)
        ++*calls;
}
