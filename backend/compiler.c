#include "backend/compiler.h"

#include <stdio.h>

void kg_compiler_identity(const char *version, const char *const *flags,
                          char identity[KG_IDENTITY_BYTES]) {
    kg_hash hash = {""};
    for (; *flags; flags++)
        kg_hash_add_text(&hash, *flags);
    snprintf(identity, KG_IDENTITY_BYTES, "%.100s #%.8s", version, hash.hex);
}
