KGEN_KERNEL faulty_reference(const float *x, float *y, float *total, int n) {
    for (int i = 0; i < n; i++) {
        y[i] = 2 * x[i];
        total[i] += 10;
    }
}
