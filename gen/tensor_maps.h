/* Tensor maps: how NVIDIA's copy engine sees a buffer as tiles. */
#pragma once

#include "gen/template.h"

/* Refuses one that the driver would not encode. The map is empty while its `when` is false, and
 * for a buffer that is absent or has no elements. */
kgen_status kg_map_measure(const kg_template *t, const kg_map_source *source,
                           const kg_target *target, const int64_t *slots, kg_tensor_map *map);

/* Whether an active stage is passed a map of the tensor whose `when` holds. */
kgen_status kg_tensor_is_mapped(const kg_template *t, int tensor, const int64_t *slots,
                                bool *is_mapped);
