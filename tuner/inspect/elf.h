/* Sections and symbols of a 64-bit ELF file in memory. Whatever lies outside it counts as absent.
 */
#pragma once

#include <elf.h>
#include <stdbool.h>

#include "base/files.h"

typedef struct {
    Elf64_Shdr header;
    kg_bytes contents; /* empty if it takes no room in the file */
} kg_section;

/* Finds the section whose name is `prefix` and `name` joined. */
bool kg_elf_section(kg_bytes file, const char *prefix, const char *name, kg_section *section);

/* The bytes of the function with this name. */
bool kg_elf_function(kg_bytes file, const char *name, kg_bytes *code);

/* Copies `size` bytes from `offset`, if they are all there. */
bool kg_bytes_read(kg_bytes from, uint64_t offset, void *to, size_t size);
