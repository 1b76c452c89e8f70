#include "backend/compiler.h"

#include <stdio.h>

const kg_compiler *kg_compiler_for(const kg_target *target) {
    if (target->vendor == KG_VENDOR_AMD)
        return kg_hiprtc_knows(target) ? &kg_hiprtc : &kg_clang_amd;
    return target->vendor == KG_VENDOR_CPU ? &kg_clang_host : &kg_nvrtc;
}

void kg_compiler_identity(const char *version, const char *const *flags,
                          char identity[KG_IDENTITY_BYTES]) {
    kg_hash hash = {""};
    for (; *flags; flags++)
        kg_hash_add_text(&hash, *flags);
    snprintf(identity, KG_IDENTITY_BYTES, "%.100s #%.8s", version, hash.hex);
}
