#include "backend/targets.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The multiprocessor count is that of a typical card: it only steers defaults. */
#define NVIDIA(version, sms, threads, shared_kib, cluster)                                         \
    {                                                                                              \
        .arch = "sm_" #version, .vendor = KG_VENDOR_NVIDIA, .sm = (version), .wave = 32,           \
        .multiprocessors = (sms), .threads_per_multiprocessor = (threads),                         \
        .shared_per_block = ((shared_kib)-1) * 1024,                                               \
        .shared_per_multiprocessor = (shared_kib)*1024, .shared_reserved = 1024,                   \
        .max_cluster = (cluster)                                                                   \
    }

/* As roomy as the roomiest GPU, so that it can run any GPU's variants. */
#define CPU(name, lanes)                                                                           \
    {                                                                                              \
        .arch = #name, .vendor = KG_VENDOR_CPU, .wave = (lanes), .multiprocessors = 4,             \
        .threads_per_multiprocessor = 2048, .shared_per_block = 228 * 1024,                        \
        .shared_per_multiprocessor = 228 * 1024, .max_cluster = 8                                  \
    }

const kg_target kg_targets[] = {
    NVIDIA(80, 108, 2048, 164, 1),  /* A100 */
    NVIDIA(86, 84, 1536, 100, 1),   /* A40 */
    NVIDIA(89, 142, 1536, 100, 1),  /* L40S */
    NVIDIA(90, 132, 2048, 228, 8),  /* H100 */
    NVIDIA(100, 148, 2048, 228, 8), /* B200 */
    NVIDIA(120, 170, 1536, 100, 8), /* RTX 5090 */
    CPU(cpu, 32),
    CPU(cpu64, 64),
    {.arch = ""},
};

kgen_status kg_target_find(const char *arch, const kg_target **target) {
    char known[256] = "";
    for (*target = kg_targets; *(*target)->arch; ++*target) {
        if (strcasecmp((*target)->arch, arch) == 0)
            return KGEN_OK;
        snprintf(known + strlen(known), sizeof known - strlen(known), " %s", (*target)->arch);
    }
    return kg_invalid("unknown architecture '%s'; kgen knows:%s", arch, known);
}
