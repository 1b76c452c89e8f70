/* AMD's binaries. A note in each describes its kernels, in MessagePack. */
#include <msgpack.h>
#include <string.h>

#include "tuner/inspect/disassembler.h"
#include "tuner/inspect/elf.h"
#include "tuner/inspect/resources.h"

enum { METADATA_NOTE = 32 };

static bool find_metadata(kg_bytes binary, kg_bytes *metadata) {
    kg_section notes;
    Elf64_Nhdr note;
    if (!kg_elf_section(binary, "", ".note", &notes))
        return false;
    for (size_t at = 0; kg_bytes_read(notes.contents, at, &note, sizeof note);) {
        size_t start = at + sizeof note + note.n_namesz + -note.n_namesz % 4;
        at = start + note.n_descsz + -note.n_descsz % 4;
        if (note.n_type == METADATA_NOTE && at <= notes.contents.size) {
            *metadata = (kg_bytes){notes.contents.data + start, note.n_descsz};
            return true;
        }
    }
    return false;
}

static bool is_text(msgpack_object value, const char *text) {
    return value.type == MSGPACK_OBJECT_STR && value.via.str.size == strlen(text) &&
           memcmp(value.via.str.ptr, text, value.via.str.size) == 0;
}

/* Nil if it is missing. */
static msgpack_object member(msgpack_object map, const char *key) {
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++)
        if (is_text(map.via.map.ptr[i].key, key))
            return map.via.map.ptr[i].val;
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

static int number(msgpack_object map, const char *key) {
    msgpack_object value = member(map, key);
    return value.type == MSGPACK_OBJECT_POSITIVE_INTEGER ? (int)(value.via.u64 & 0xffffff) : 0;
}

static bool read_figures(msgpack_object root, const char *entry, kg_resources *resources) {
    msgpack_object kernels = member(root, "amdhsa.kernels");
    for (uint32_t i = 0; kernels.type == MSGPACK_OBJECT_ARRAY && i < kernels.via.array.size; i++) {
        msgpack_object kernel = kernels.via.array.ptr[i];
        if (!is_text(member(kernel, ".name"), entry))
            continue;
        resources->registers = number(kernel, ".vgpr_count");
        resources->scalar_registers = number(kernel, ".sgpr_count");
        resources->spill_bytes = number(kernel, ".private_segment_fixed_size");
        resources->shared_bytes = number(kernel, ".group_segment_fixed_size");
        return true;
    }
    return false;
}

static void count_instruction(void *context, uint64_t address, const char *text) {
    static const struct {
        const char *prefix;
        kg_instruction_kind kind;
    } kinds[] = {{"global_", KG_MIX_GLOBAL}, {"flat_", KG_MIX_GLOBAL},
                 {"buffer_", KG_MIX_GLOBAL}, {"ds_", KG_MIX_SHARED},
                 {"scratch_", KG_MIX_LOCAL}, {"s_barrier", KG_MIX_BARRIER},
                 {"v_mfma", KG_MIX_MATRIX},  {"", KG_MIX_OTHER}};
    (void)address;
    int i = 0;
    while (strncmp(text, kinds[i].prefix, strlen(kinds[i].prefix)) != 0)
        i++;
    ((kg_resources *)context)->mix[kinds[i].kind]++;
}

kgen_status kg_code_object_read(kg_bytes binary, const char *entry, const kg_target *target,
                                kg_resources *resources) {
    kg_bytes metadata, code;
    msgpack_unpacked tree;
    msgpack_unpacked_init(&tree);
    bool found =
        find_metadata(binary, &metadata) && kg_elf_function(binary, entry, &code) &&
        msgpack_unpack_next(&tree, metadata.data, metadata.size, NULL) == MSGPACK_UNPACK_SUCCESS &&
        read_figures(tree.data, entry, resources);
    msgpack_unpacked_destroy(&tree);
    if (!found)
        return kg_fail(KGEN_ERROR_COMPILE, "it has no kernel of that name");
    resources->code_bytes = (int)code.size;
    /* ROCm alone brings no libLLVM, and the other figures are worth having. */
    (void)kg_amd_disassemble(code, target->arch, count_instruction, resources);
    return KGEN_OK;
}
