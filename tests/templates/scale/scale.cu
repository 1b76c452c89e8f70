using Floats = kgen::Vector<float, VECTOR>;

KGEN_KERNEL scale(const float *x, const float *bias, float *y, int *calls, float *products, int n,
                  float factor) {
    if (reinterpret_cast<size_t>(x) % sizeof(Floats) != 0) // a GPU would fault
        return;
    for (int i = 0; i < n; i++) {
        Floats loaded = reinterpret_cast<const Floats *>(x)[i / VECTOR];
        products[i * VECTOR] = loaded.items[i % VECTOR] * (SIGN == SIGN_MINUS ? -factor : factor);
        y[i] = products[i * VECTOR] + (bias ? bias[i] : 0);
    }
    if (calls)
        ++*calls;
}
