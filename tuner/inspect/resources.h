/* What a compiled stage takes of a GPU, read from its binary. */
#pragma once

#include "base/code.h"

typedef enum {
    KG_MIX_OTHER,
    KG_MIX_GLOBAL,
    KG_MIX_SHARED,
    KG_MIX_LOCAL,
    KG_MIX_BARRIER,
    KG_MIX_MATRIX,
    KG_MIX_COUNT
} kg_instruction_kind;

extern const char *const kg_instruction_kind_names[KG_MIX_COUNT];

typedef struct {
    int registers;        /* of a thread; on AMD, vector and accumulation registers together */
    int scalar_registers; /* of a wave, on AMD */
    int spill_bytes;      /* a thread's local memory: spills, and arrays kept out of registers */
    int shared_bytes;     /* of a block, static and dynamic */
    int resident_blocks;  /* of a multiprocessor; 0 if not even one fits */
    int code_bytes;
    int mix[KG_MIX_COUNT]; /* instructions in the code; all 0 on AMD without LLVM */
} kg_resources;

/* For a GPU target. */
kgen_status kg_resources_read(kg_bytes binary, const char *entry, const kg_target *target,
                              const kg_geometry *geometry, kg_resources *resources);

/* From the registers and the shared bytes. Registers of 0 set no limit. */
int kg_resident_blocks(const kg_target *target, const kg_geometry *geometry,
                       const kg_resources *resources);

int kg_instruction_count(const kg_resources *resources);

/* Each vendor's part: all but the dynamic shared memory and the resident blocks. */
kgen_status kg_cubin_read(kg_bytes binary, const char *entry, const kg_target *target,
                          kg_resources *resources);
kgen_status kg_code_object_read(kg_bytes binary, const char *entry, const kg_target *target,
                                kg_resources *resources);
