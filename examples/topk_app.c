/* A host app that dispatches top-k from a tuned database.
 *
 *     kgen tune topk --db topk.db
 *     topk_app topk.db [ROWS COLS K]
 *
 * It uses the GPU if it was built with the CUDA toolkit and finds one, else the CPU target. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <kgen/kgen.h>

/* The order that `kgen list topk` shows. */
enum { ROWS, COLS, K, DIM_COUNT };
enum { SCORES, LENGTHS, PAGE_TABLE, INDICES, SLOTS, VALUES, TENSOR_COUNT };

static void stop_if(bool failed, const char *why) {
    if (failed) {
        fprintf(stderr, "topk_app: %s\n", why);
        exit(1);
    }
}

static void check(kgen_status status) {
    stop_if(status != KGEN_OK, kgen_error_message());
}

static void *host_allocate(size_t bytes) {
    void *memory = aligned_alloc(256, (bytes / 256 + 1) * 256);
    stop_if(!memory, "out of memory");
    return memory;
}

static void host_copy(void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

/* Memory and streams are the app's own business: kgen only launches. */
typedef struct {
    const char *name;
    void *stream;
    void *(*allocate)(size_t bytes);
    void (*release)(void *memory);
    void (*copy)(void *to, const void *from, size_t bytes);
} device;

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>

static void check_cuda(cudaError_t error) {
    stop_if(error != cudaSuccess, cudaGetErrorString(error));
}

static void *gpu_allocate(size_t bytes) {
    void *memory;
    check_cuda(cudaMalloc(&memory, bytes));
    return memory;
}

static void gpu_release(void *memory) {
    check_cuda(cudaFree(memory));
}

static void gpu_copy(void *to, const void *from, size_t bytes) {
    check_cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}
#endif

static device find_device(void) {
#ifdef WITH_CUDA
    cudaStream_t stream;
    if (cudaStreamCreate(&stream) == cudaSuccess)
        return (device){"cuda", stream, gpu_allocate, gpu_release, gpu_copy};
#endif
    return (device){"cpu", NULL, host_allocate, free, host_copy};
}

/* Each row holds 0 .. cols-1, rotated, so its k largest scores are cols-k and up. */
static float score_at(const int64_t *dims, int64_t row, int64_t column) {
    return (float)((column + 7919 * row) % dims[COLS]);
}

static void top_k(const device *on, const kgen_plan *plan, const int64_t *dims, int32_t *indices) {
    size_t score_bytes = (size_t)(dims[ROWS] * dims[COLS]) * sizeof(float);
    size_t index_bytes = (size_t)(dims[ROWS] * dims[K]) * sizeof(int32_t);
    float *scores = host_allocate(score_bytes);
    for (int64_t i = 0; i < dims[ROWS] * dims[COLS]; i++)
        scores[i] = score_at(dims, i / dims[COLS], i % dims[COLS]);

    void *tensors[TENSOR_COUNT] = {
        [SCORES] = on->allocate(score_bytes), [INDICES] = on->allocate(index_bytes)};
    kgen_call call = {.tensors = tensors, .tensor_count = TENSOR_COUNT, .stream = on->stream};
    call.workspace_bytes = kgen_plan_workspace_bytes(plan);
    call.workspace = on->allocate(call.workspace_bytes);

    on->copy(tensors[SCORES], scores, score_bytes);
    check(kgen_launch(plan, &call));
    on->copy(indices, tensors[INDICES], index_bytes);

    on->release(call.workspace);
    on->release(tensors[INDICES]);
    on->release(tensors[SCORES]);
    free(scores);
}

int main(int argc, char **argv) {
    stop_if(argc != 2 && argc != 2 + DIM_COUNT, "usage: topk_app DATABASE [ROWS COLS K]");
    int64_t dims[DIM_COUNT] = {[ROWS] = 4, [COLS] = 32768, [K] = 2048};
    for (int i = 2; i < argc; i++)
        dims[i - 2] = strtoll(argv[i], NULL, 10);
    stop_if(dims[K] > dims[COLS] || dims[COLS] > 1 << 24, "this example needs K <= COLS <= 2^24");
    device on = find_device();

    kgen_store *store;
    kgen_kernel *kernel;
    kgen_plan *plan;
    check(kgen_store_open(&store));
    check(kgen_store_add(store, argv[1], KGEN_DATABASE_SHIPPED));
    check(kgen_kernel_open(store, "topk", "dtype=f32", on.name, &kernel));
    check(kgen_plan_open(kernel, dims, DIM_COUNT, &plan));
    printf("%s: %s\n", on.name, kgen_plan_describe(plan));

    int32_t *indices = host_allocate((size_t)(dims[ROWS] * dims[K]) * sizeof *indices);
    top_k(&on, plan, dims, indices);
    for (int64_t i = 0; i < dims[ROWS] * dims[K]; i++)
        stop_if(score_at(dims, i / dims[K], indices[i]) < (float)(dims[COLS] - dims[K]),
                "a chosen score is not among the largest");
    printf("all %lld chosen scores are among their row's largest\n",
           (long long)dims[ROWS] * dims[K]);

    free(indices);
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    kgen_store_close(store);
    return 0;
}
