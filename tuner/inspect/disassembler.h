/* Machine code as text. */
#pragma once

#include <stdio.h>

#include "base/code.h"

typedef void kg_instruction_visitor(void *context, uint64_t address, const char *text);

/* Through LLVM's C interface, which is opened on first use. */
kgen_status kg_amd_disassemble(kg_bytes code, const char *arch, kg_instruction_visitor *visit,
                               void *context);

/* Lists a kernel of a GPU's binary. NVIDIA's needs nvdisasm on the PATH. */
kgen_status kg_write_disassembly(FILE *out, kg_bytes binary, const char *entry,
                                 const kg_target *target);
