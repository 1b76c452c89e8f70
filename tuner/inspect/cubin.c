/* NVIDIA's binaries. Their layout is not published, so the tests try it on each architecture. */
#include "tuner/inspect/elf.h"
#include "tuner/inspect/resources.h"

enum { INSTRUCTION_BYTES = 16, OPCODE_MASK = 0x1ff, NOP = 0x118 };

/* A record of .nv.info. One whose format is SIZED has `size` more bytes. */
typedef struct {
    uint8_t format, attribute;
    uint16_t size;
} record;

enum { SIZED = 4, MIN_STACK_SIZE = 0x12, REGISTER_COUNT = 0x2f };

static int attribute_of(kg_bytes info, uint32_t function, int attribute) {
    record r;
    uint32_t pair[2];
    for (size_t at = 0; kg_bytes_read(info, at, &r, sizeof r);
         at += sizeof r + (r.format == SIZED ? r.size : 0))
        if (r.format == SIZED && r.attribute == attribute &&
            kg_bytes_read(info, at + sizeof r, pair, sizeof pair) && pair[0] == function)
            return pair[1] > INT32_MAX ? INT32_MAX : (int)pair[1];
    return 0;
}

static kg_instruction_kind kind_of(int opcode) {
    switch (opcode) {
    case 0x181: /* LDG */
    case 0x186: /* STG */
    case 0x18e: /* RED */
    case 0x1a8: /* ATOMG */
    case 0x1ae: /* LDGSTS */
    case 0x1b4: /* UTMALDG */
    case 0x1b5: /* UTMASTG */
        return KG_MIX_GLOBAL;
    case 0x184: /* LDS */
    case 0x188: /* STS */
    case 0x189: /* SHFL */
    case 0x18c: /* ATOMS */
    case 0x03b: /* LDSM */
    case 0x044: /* STSM */
        return KG_MIX_SHARED;
    case 0x183: /* LDL */
    case 0x187: /* STL */
        return KG_MIX_LOCAL;
    case 0x11d: /* BAR */
        return KG_MIX_BARRIER;
    case 0x03c: /* HMMA */
    case 0x07a: /* QMMA */
    case 0x1f0: /* HGMMA */
    case 0x1f3: /* QGMMA */
        return KG_MIX_MATRIX;
    default:
        return KG_MIX_OTHER;
    }
}

kgen_status kg_cubin_read(kg_bytes binary, const char *entry, const kg_target *target,
                          kg_resources *resources) {
    kg_section text, info, shared;
    if (!kg_elf_section(binary, ".text.", entry, &text) ||
        !kg_elf_section(binary, "", ".nv.info", &info))
        return kg_fail(KGEN_ERROR_COMPILE, "it has no kernel of that name");
    uint32_t function = text.header.sh_info & 0xffffff;
    resources->registers = attribute_of(info.contents, function, REGISTER_COUNT);
    resources->spill_bytes = attribute_of(info.contents, function, MIN_STACK_SIZE);
    /* From sm_90 on, the section also holds what the driver reserves. */
    uint64_t reserved = target->sm >= 90 ? (uint64_t)target->shared_reserved : 0;
    if (kg_elf_section(binary, ".nv.shared.", entry, &shared) && shared.header.sh_size > reserved)
        resources->shared_bytes = (int)(shared.header.sh_size - reserved);

    resources->code_bytes = (int)text.contents.size;
    uint16_t low;
    for (size_t at = 0; kg_bytes_read(text.contents, at, &low, sizeof low); at += INSTRUCTION_BYTES)
        resources->mix[kind_of(low & OPCODE_MASK)] += (low & OPCODE_MASK) != NOP;
    return KGEN_OK;
}
