/* The part of the CUDA driver's interface that kgen uses, so that building needs no toolkit.
 * Handles and device addresses are pointers; results and enumerations are ints. */
#pragma once

#include "backend/device.h"

enum {
    CU_ERROR_NO_DEVICE = 100,
    CU_ERROR_STUB_LIBRARY = 34,

    CU_DEVICE_KILOHERTZ = 13,
    CU_DEVICE_MULTIPROCESSORS = 16,
    CU_DEVICE_MEMORY_KILOHERTZ = 36,
    CU_DEVICE_MEMORY_BUS_BITS = 37,
    CU_DEVICE_L2_BYTES = 38,
    CU_DEVICE_THREADS_PER_MULTIPROCESSOR = 39,
    CU_DEVICE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_CAPABILITY_MINOR = 76,
    CU_DEVICE_SHARED_PER_MULTIPROCESSOR = 81,
    CU_DEVICE_REGISTERS_PER_MULTIPROCESSOR = 82,
    CU_DEVICE_SHARED_PER_BLOCK_OPT_IN = 97,
    CU_DEVICE_BLOCKS_PER_MULTIPROCESSOR = 106,
    CU_DEVICE_SHARED_RESERVED = 111,
    CU_DEVICE_CLUSTER_LAUNCH = 120,

    CU_FUNCTION_STATIC_SHARED = 1,
    CU_FUNCTION_MAX_DYNAMIC_SHARED = 8,

    CU_LAUNCH_CLUSTER_DIMENSION = 4,
    CU_LAUNCH_PROGRAMMATIC_SERIALIZATION = 6,

    CU_MAP_NOT_INTERLEAVED = 0,
    CU_MAP_FILL_WITH_ZEROS = 0,

    CU_PORTABLE_CLUSTER_SIZE = 8
};

typedef struct {
    int id;
    _Alignas(8) unsigned value[16];
} cu_launch_attribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    cu_launch_attribute *attributes;
    unsigned attribute_count;
} cu_launch_config;

/* The result points into `attributes`. */
cu_launch_config kg_cuda_launch_config(const kg_device *device, const kg_geometry *geometry,
                                       void *stream, cu_launch_attribute attributes[2]);

#define CU_FUNCTIONS(X)                                                                            \
    X(cuInit, unsigned)                                                                            \
    X(cuGetErrorString, int, const char **)                                                        \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGet, int *, int)                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceGetUuid_v2, char *, int)                                                             \
    X(cuDeviceGetAttribute, int *, int, int)                                                       \
    X(cuDeviceTotalMem_v2, size_t *, int)                                                          \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                      \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(cuCtxGetCurrent, void **)                                                                    \
    X(cuCtxSetCurrent, void *)                                                                     \
    X(cuCtxGetDevice, int *)                                                                       \
    X(cuCtxPushCurrent_v2, void *)                                                                 \
    X(cuCtxPopCurrent_v2, void **)                                                                 \
    X(cuModuleLoadData, void **, const void *)                                                     \
    X(cuModuleUnload, void *)                                                                      \
    X(cuModuleGetFunction, void **, void *, const char *)                                          \
    X(cuFuncGetAttribute, int *, int, void *)                                                      \
    X(cuFuncSetAttribute, void *, int, int)                                                        \
    X(cuLaunchKernelEx, const cu_launch_config *, void *, void **, void **)                        \
    X(cuTensorMapEncodeTiled, void *, int, unsigned, void *, const uint64_t *, const uint64_t *,   \
      const unsigned *, const unsigned *, int, int, int, int)                                      \
    X(cuTensorMapReplaceAddress, void *, void *)                                                   \
    X(cuMemAlloc_v2, void **, size_t)                                                              \
    X(cuMemFree_v2, void *)                                                                        \
    X(cuMemcpyAsync, void *, const void *, size_t, void *)                                         \
    X(cuMemsetD8Async, void *, unsigned char, size_t, void *)                                      \
    X(cuStreamSynchronize, void *)                                                                 \
    X(cuStreamBeginCapture_v2, void *, int)                                                        \
    X(cuStreamEndCapture, void *, void **)                                                         \
    X(cuGraphInstantiateWithFlags, void **, void *, unsigned long long)                            \
    X(cuGraphLaunch, void *, void *)                                                               \
    X(cuGraphDestroy, void *)                                                                      \
    X(cuGraphExecDestroy, void *)                                                                  \
    X(cuEventCreate, void **, unsigned)                                                            \
    X(cuEventDestroy_v2, void *)                                                                   \
    X(cuEventRecord, void *, void *)                                                               \
    X(cuEventElapsedTime, float *, void *, void *)

typedef struct {
#define CU_MEMBER(name, ...) int (*(name))(__VA_ARGS__);
    CU_FUNCTIONS(CU_MEMBER)
#undef CU_MEMBER
} cu_driver;

extern cu_driver kg_cu;

/* Opens and initialises the driver once. KGEN_ERROR_UNAVAILABLE means no driver or no GPU. */
kgen_status kg_cu_open(void);

kgen_status kg_cu_failure(int result, const char *call);

static inline kgen_status kg_cu_status(int result, const char *call) {
    return result == 0 ? KGEN_OK : kg_cu_failure(result, call);
}

#define CU(name, ...) kg_cu_status(kg_cu.name(__VA_ARGS__), #name)
