#include "backend/hip_runtime.h"

#include <pthread.h>
#include <stdbool.h>

#include "backend/library.h"

hip_runtime kg_hip;

static pthread_once_t opened = PTHREAD_ONCE_INIT;
static kg_outcome outcome;

kgen_status kg_hip_failure(int result, const char *call) {
    bool absent = result == HIP_ERROR_NO_DEVICE || result == HIP_ERROR_INSUFFICIENT_DRIVER;
    return kg_fail(absent ? KGEN_ERROR_UNAVAILABLE : KGEN_ERROR_DEVICE, "%s: %s (HIP error %d)",
                   call, kg_hip.hipGetErrorString(result), result);
}

static void open_runtime(void) {
#define HIP_SYMBOL(name, ...) {#name, &kg_hip.name},
    static const kg_symbol symbols[] = {HIP_SYMBOL(hipGetErrorString) HIP_FUNCTIONS(HIP_SYMBOL){0}};
    const char *const files[] = {"libamdhip64.so.7", "libamdhip64.so.6",
                                 "/opt/rocm/lib/libamdhip64.so", NULL};
    kg_outcome_keep(&outcome, kg_library_open("the HIP runtime", files, symbols));
}

kgen_status kg_hip_runtime_open(void) {
    pthread_once(&opened, open_runtime);
    return kg_outcome_repeat(&outcome);
}
