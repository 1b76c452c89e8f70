/* Whether a user's kernels take what the manifest passes. docs/manifest.md lists the rules. */
#pragma once

#include "gen/settings.h"

/* Checks the stages of the problem's default variant, and those that test it. A mismatch is
 * KGEN_ERROR_INVALID. Built-ins pass, and so does everything where there is no libclang: the stub's
 * own assertions still catch a wrong count or kind. */
kgen_status kg_signature_check(const kg_template *t, const kg_target *target,
                               const kg_settings *problem);
