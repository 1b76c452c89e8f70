#include "tuner/inspect/elf.h"

#include <string.h>

static bool slice(kg_bytes whole, uint64_t offset, uint64_t size, kg_bytes *part) {
    if (offset > whole.size || size > whole.size - offset)
        return false;
    *part = (kg_bytes){whole.data + offset, size};
    return true;
}

bool kg_bytes_read(kg_bytes from, uint64_t offset, void *to, size_t size) {
    kg_bytes part;
    return slice(from, offset, size, &part) && memcpy(to, part.data, size);
}

static bool read_header(kg_bytes file, Elf64_Ehdr *header) {
    return kg_bytes_read(file, 0, header, sizeof *header) &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64;
}

static bool section_at(kg_bytes file, unsigned index, kg_section *section) {
    Elf64_Ehdr header;
    Elf64_Shdr *s = &section->header;
    return read_header(file, &header) && index < header.e_shnum &&
           kg_bytes_read(file, header.e_shoff + index * sizeof *s, s, sizeof *s) &&
           slice(file, s->sh_offset, s->sh_type == SHT_NOBITS ? 0 : s->sh_size, &section->contents);
}

static bool is_named(kg_bytes names, uint64_t at, const char *prefix, const char *name) {
    size_t split = strlen(prefix);
    kg_bytes text;
    return slice(names, at, split + strlen(name) + 1, &text) &&
           memcmp(text.data, prefix, split) == 0 &&
           memcmp(text.data + split, name, text.size - split) == 0;
}

bool kg_elf_section(kg_bytes file, const char *prefix, const char *name, kg_section *section) {
    Elf64_Ehdr header;
    kg_section names;
    if (!read_header(file, &header) || !section_at(file, header.e_shstrndx, &names))
        return false;
    for (unsigned i = 0; i < header.e_shnum; i++)
        if (section_at(file, i, section) &&
            is_named(names.contents, section->header.sh_name, prefix, name))
            return true;
    return false;
}

bool kg_elf_function(kg_bytes file, const char *name, kg_bytes *code) {
    kg_section symbols, names, home;
    Elf64_Sym symbol;
    if (!kg_elf_section(file, "", ".dynsym", &symbols) ||
        !section_at(file, symbols.header.sh_link, &names))
        return false;
    for (size_t at = 0; kg_bytes_read(symbols.contents, at, &symbol, sizeof symbol);
         at += sizeof symbol)
        if (is_named(names.contents, symbol.st_name, "", name))
            return section_at(file, symbol.st_shndx, &home) &&
                   slice(home.contents, symbol.st_value - home.header.sh_addr, symbol.st_size,
                         code);
    return false;
}
