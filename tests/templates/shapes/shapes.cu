KGEN_KERNEL add_up(float *sum, int m, int n, int k, float alpha) {
    *sum = alpha * static_cast<float>(m + n + k);
}
