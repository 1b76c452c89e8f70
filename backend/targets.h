/* The architectures that kgen knows. */
#pragma once

#include "base/code.h"

/* Ends with an entry whose name is empty. */
extern const kg_target kg_targets[];

kgen_status kg_target_find(const char *arch, const kg_target **target);
