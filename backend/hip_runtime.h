/* The part of HIP's interface that kgen uses, so that building needs no ROCm. It is the same in
 * ROCm 6 and 7. Handles and device addresses are pointers; results and enumerations are ints. */
#pragma once

#include "base/status.h"

enum {
    HIP_ERROR_INSUFFICIENT_DRIVER = 35,
    HIP_ERROR_NO_DEVICE = 100,
    HIP_DEVICE_KILOHERTZ = 5,
    HIP_DEVICE_MULTIPROCESSORS = 63,
    HIP_DEVICE_SHARED_PER_BLOCK = 74,
    HIP_COPY_BY_ADDRESS = 4
};

/* hipDeviceProp_tR0600. Numbers come from attributes, which need no layout. */
typedef struct {
    _Alignas(8) char name[256];
    char uuid[16];
    char unused[888];
    char arch[256]; /* like gfx950:sramecc+:xnack- */
    char rest[56];
} hip_properties;

#define HIP_FUNCTIONS(X)                                                                           \
    X(hipGetDeviceCount, int *)                                                                    \
    X(hipGetDevice, int *)                                                                         \
    X(hipSetDevice, int)                                                                           \
    X(hipGetDevicePropertiesR0600, hip_properties *, int)                                          \
    X(hipDeviceGetAttribute, int *, int, int)                                                      \
    X(hipDeviceTotalMem, size_t *, int)                                                            \
    X(hipModuleLoadData, void **, const void *)                                                    \
    X(hipModuleUnload, void *)                                                                     \
    X(hipModuleGetFunction, void **, void *, const char *)                                         \
    X(hipModuleLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
      unsigned, void *, void **, void **)                                                          \
    X(hipMalloc, void **, size_t)                                                                  \
    X(hipFree, void *)                                                                             \
    X(hipMemcpyAsync, void *, const void *, size_t, int, void *)                                   \
    X(hipMemsetD8Async, void *, unsigned char, size_t, void *)                                     \
    X(hipStreamSynchronize, void *)                                                                \
    X(hipStreamBeginCapture, void *, int)                                                          \
    X(hipStreamEndCapture, void *, void **)                                                        \
    X(hipGraphInstantiateWithFlags, void **, void *, unsigned long long)                           \
    X(hipGraphLaunch, void *, void *)                                                              \
    X(hipGraphDestroy, void *)                                                                     \
    X(hipGraphExecDestroy, void *)                                                                 \
    X(hipEventCreateWithFlags, void **, unsigned)                                                  \
    X(hipEventDestroy, void *)                                                                     \
    X(hipEventRecord, void *, void *)                                                              \
    X(hipEventElapsedTime, float *, void *, void *)

typedef struct {
    const char *(*hipGetErrorString)(int);
#define HIP_MEMBER(name, ...) int (*(name))(__VA_ARGS__);
    HIP_FUNCTIONS(HIP_MEMBER)
#undef HIP_MEMBER
} hip_runtime;

extern hip_runtime kg_hip;

/* Opens the runtime once. KGEN_ERROR_UNAVAILABLE means that it is not installed. */
kgen_status kg_hip_runtime_open(void);

kgen_status kg_hip_failure(int result, const char *call);

static inline kgen_status kg_hip_status(int result, const char *call) {
    return result == 0 ? KGEN_OK : kg_hip_failure(result, call);
}

#define HIP(name, ...) kg_hip_status(kg_hip.name(__VA_ARGS__), #name)
