/* Small problems that stand in for large ones. */
#pragma once

#include "gen/settings.h"

/* The same variant of a problem with smaller dims and fewer multiprocessors, for which every
 * stage's source on `target` is the same, so that the same code is run. Blocks go first, since that
 * leaves each block's work as it was, but a dim keeps three blocks' worth. It stops at `most_bytes`
 * of tensors, or where no dim can shrink. */
kgen_status kg_shrink(const kg_template *t, const kg_target *target, const kg_settings *variant,
                      size_t most_bytes, kg_settings *small, size_t *bytes);

/* Of which stages it has, and their source. */
kgen_status kg_code_hash(const kg_template *t, const kg_target *target, const kg_settings *variant,
                         kg_hash *hash);

/* The variant's problem under another target's facts. Fails if its tensors would differ. */
kgen_status kg_problem_transfer(const kg_template *t, const kg_target *to,
                                const kg_settings *variant, kg_settings *problem);
