/* Compilers: source text in, a loadable binary out. None needs a GPU. All are thread-safe. */
#pragma once

#include "base/code.h"

typedef struct {
    /* The version and a hash of the flags, as part of a binary's key. Fails if it is missing. */
    kgen_status (*identify)(const char **identity);
    kgen_status (*compile)(kg_arena *arena, const kg_unit *unit, const kg_target *target,
                           kg_bytes *binary);
    const char *file_suffix;
} kg_compiler;

extern const kg_compiler kg_nvrtc, kg_clang_host;

static inline const kg_compiler *kg_compiler_for(const kg_target *target) {
    return target->vendor == KG_VENDOR_CPU ? &kg_clang_host : &kg_nvrtc;
}

enum { KG_IDENTITY_BYTES = 128 };

/* Writes "VERSION #HASH". The flags end with NULL. */
void kg_compiler_identity(const char *version, const char *const *flags,
                          char identity[KG_IDENTITY_BYTES]);
