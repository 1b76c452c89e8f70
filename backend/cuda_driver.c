#include "backend/cuda_driver.h"

#include <pthread.h>
#include <stdbool.h>

#include "backend/library.h"

cu_driver kg_cu;

static pthread_once_t opened = PTHREAD_ONCE_INIT;
static kg_outcome outcome;

kgen_status kg_cu_failure(int result, const char *call) {
    const char *meaning = NULL;
    kg_cu.cuGetErrorString(result, &meaning);
    bool absent = result == CU_ERROR_NO_DEVICE || result == CU_ERROR_STUB_LIBRARY;
    return kg_fail(absent ? KGEN_ERROR_UNAVAILABLE : KGEN_ERROR_DEVICE, "%s: %s (CUDA error %d)",
                   call, meaning ? meaning : "unknown error", result);
}

static void open_driver(void) {
#define CU_SYMBOL(name, ...) {#name, &kg_cu.name},
    static const kg_symbol symbols[] = {CU_FUNCTIONS(CU_SYMBOL){0}};
    kgen_status status =
        kg_library_open("the CUDA driver", (const char *const[]){"libcuda.so.1", NULL}, symbols);
    kg_outcome_keep(&outcome, status == KGEN_OK ? CU(cuInit, 0) : status);
}

kgen_status kg_cu_open(void) {
    pthread_once(&opened, open_driver);
    return kg_outcome_repeat(&outcome);
}
