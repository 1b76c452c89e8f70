/* Work on whole tensors, done on the device by the kernels in templates/kgen/probe. All queue. */
#pragma once

#include "gen/geometry.h"
#include "tuner/session.h"

kgen_status kg_probe_fill(kg_session *s, void *tensor, const kg_layout *layout, const kg_fill *fill,
                          uint64_t seed);

/* Adds to the kgen_faults at `faults`, on the device. */
kgen_status kg_probe_compare(kg_session *s, void *tensor, void *expected, const kg_layout *layout,
                             const kg_comparison *comparison, void *faults);

/* Changes each element that would pass the comparison to one that fails it, where there is one. */
kgen_status kg_probe_spoil(kg_session *s, void *tensor, void *expected, const kg_layout *layout,
                           const kg_comparison *comparison);

/* Adds a hash to the 64 bits at `sum`, on the device. It also reads back to a multiple of 8. */
kgen_status kg_probe_digest(kg_session *s, void *memory, size_t bytes, void *sum);
