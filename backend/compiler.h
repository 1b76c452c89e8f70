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

extern const kg_compiler kg_nvrtc, kg_hiprtc, kg_clang_amd, kg_clang_host;

/* For AMD: hipRTC if it is there and knows the architecture, else Clang. */
const kg_compiler *kg_compiler_for(const kg_target *target);

bool kg_hiprtc_knows(const kg_target *target);

/* Version 5 loads in every ROCm from 6.0 on. NVRTC lets device code pun types, so these do too. */
#define KG_AMD_FLAGS                                                                               \
    "-std=c++17", "-O3", "-mcode-object-version=5", "-fno-strict-aliasing", "-Wno-pass-failed"

enum { KG_IDENTITY_BYTES = 128 };

/* Writes "VERSION #HASH". The flags end with NULL. */
void kg_compiler_identity(const char *version, const char *const *flags,
                          char identity[KG_IDENTITY_BYTES]);
