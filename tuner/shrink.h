/* Small problems that stand in for large ones on the CPU target. */
#pragma once

#include "gen/settings.h"

/* The same variant of a problem with smaller dims, for which every stage's source on `target` is
 * the same, so that the same code is run. Blocks go first, since that leaves each block's work as
 * it was. It stops at `most_bytes` of tensors, or where no dim can shrink. */
kgen_status kg_shrink(const kg_template *t, const kg_target *target, const kg_settings *variant,
                      size_t most_bytes, kg_settings *small, size_t *bytes);

/* The variant under another target's facts. Fails if it is illegal there, or runs other stages. */
kgen_status kg_variant_transfer(const kg_template *t, const kg_target *from, const kg_target *to,
                                const kg_settings *variant, kg_settings *moved);
