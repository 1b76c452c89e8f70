#include "tuner/inspect/resources.h"

enum {
    SCHEDULERS = 4, /* in a multiprocessor, each with its share of the registers */
    REGISTER_STEP = 8,
    AMD_SCALARS_AT_FULL_OCCUPANCY = 100
};

const char *const kg_instruction_kind_names[KG_MIX_COUNT] = {"other", "global",  "shared",
                                                             "local", "barrier", "matrix"};

static int ceil_div(int a, int b) {
    return (a + b - 1) / b;
}

static int least(int a, int b) {
    return a < b ? a : b;
}

int kg_resident_blocks(const kg_target *target, const kg_geometry *g, const kg_resources *r) {
    int waves = target->threads_per_multiprocessor / target->wave / SCHEDULERS;
    if (r->scalar_registers > AMD_SCALARS_AT_FULL_OCCUPANCY)
        waves--;
    if (r->registers > 0)
        waves = least(waves, target->registers / SCHEDULERS / target->wave /
                                 (ceil_div(r->registers, REGISTER_STEP) * REGISTER_STEP));
    int threads = (int)kg_block_threads(g);
    int blocks = least(SCHEDULERS * waves / ceil_div(threads, target->wave), target->max_resident);

    int steps = ceil_div(r->shared_bytes + target->shared_reserved, target->shared_step);
    if (r->shared_bytes > target->shared_per_block)
        return 0;
    return steps ? least(blocks, target->shared_per_multiprocessor / target->shared_step / steps)
                 : blocks;
}

int kg_instruction_count(const kg_resources *resources) {
    int count = 0;
    for (int kind = 0; kind < KG_MIX_COUNT; kind++)
        count += resources->mix[kind];
    return count;
}

kgen_status kg_resources_read(kg_bytes binary, const char *entry, const kg_target *target,
                              const kg_geometry *geometry, kg_resources *resources) {
    *resources = (kg_resources){0};
    kgen_status status = target->vendor == KG_VENDOR_AMD
                             ? kg_code_object_read(binary, entry, target, resources)
                             : kg_cubin_read(binary, entry, target, resources);
    if (status != KGEN_OK)
        return kg_blame(status, "the binary of %s for %s", entry, target->arch);
    resources->shared_bytes += (int)geometry->shared_bytes;
    resources->resident_blocks = kg_resident_blocks(target, geometry, resources);
    return KGEN_OK;
}
