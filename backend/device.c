#include "backend/device.h"

#include <stdlib.h>
#include <strings.h>

#include "backend/targets.h"

static kgen_status open_architecture(const char *arch, kg_device **device) {
    const kg_target *target;
    KG_TRY(kg_target_find(arch, &target));
    if (target->vendor == KG_VENDOR_CPU)
        return kg_cpu_open(target, device);
    int count, sm;
    if (kg_cuda_count(&count) != KGEN_OK)
        return kg_blame(KGEN_ERROR_UNAVAILABLE, "there is no %s GPU here", arch);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        KG_TRY(kg_cuda_capability(ordinal, &sm));
        if (sm == target->sm)
            return kg_cuda_open(ordinal, device);
    }
    return kg_fail(KGEN_ERROR_UNAVAILABLE, "none of the %d GPUs here is %s", count, arch);
}

kgen_status kg_device_open(const char *name, kg_device **device) {
    int count;
    if (!name)
        name = kg_cuda_count(&count) == KGEN_ERROR_UNAVAILABLE ? "cpu" : "cuda";
    if (strcasecmp(name, "cuda") == 0)
        return kg_cuda_open(-1, device);
    if (strncasecmp(name, "cuda:", 5) != 0)
        return open_architecture(name, device);
    char *end;
    long ordinal = strtol(name + 5, &end, 10);
    if (end == name + 5 || *end || ordinal < 0 || ordinal > INT16_MAX)
        return kg_invalid("'%s' is not a device; write one like cuda:0", name);
    return kg_cuda_open((int)ordinal, device);
}

void kg_device_close(kg_device *device) {
    if (device)
        device->ops->close(device);
}
