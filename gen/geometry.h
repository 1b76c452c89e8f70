/* Sizes: of tensors, of the workspace and of launches. */
#pragma once

#include "gen/template.h"

typedef struct {
    bool present; /* the rest is zero if not */
    bool optional;
    const kg_dtype *dtype;
    int64_t shape[KG_MAX_RANK];
    int rank;
    size_t count, bytes;
    kg_role role;
} kg_layout;

kgen_status kg_tensor_layout(const kg_tensor *tensor, const int64_t *slots, kg_layout *layout);

/* In bytes, for the variant in `slots`: at least an element, and what its tensor maps need. */
kgen_status kg_tensor_alignment(const kg_template *t, int index, const int64_t *slots,
                                size_t *alignment);

/* Refuses a tensor that is passed without its leader, or the reverse. Each mask has a bit for each
 * tensor, and only the `usable` ones count: those that exist and are not empty. */
kgen_status kg_tensors_check_pairs(const kg_template *t, uint32_t usable, uint32_t passed);

/* The stages whose condition holds, where their workspace buffers lie, and their tensor maps. */
typedef struct {
    const kg_stage *stages[KG_MAX_STAGES];
    kg_geometry geometries[KG_MAX_STAGES];
    int count;
    size_t workspace_offsets[KG_MAX_TENSORS];
    size_t workspace_bytes;
    kg_tensor_map maps[KG_MAX_MAPS]; /* empty unless one of these stages takes it */
} kg_schedule;

/* A bit for each of them whose condition holds. */
uint32_t kg_active_stages(const kg_stages *stages, const int64_t *slots);

/* Refuses a launch that the target cannot make, or an integer that its argument cannot hold. */
kgen_status kg_schedule_stages(const kg_template *t, const kg_stages *stages,
                               const kg_target *target, const int64_t *slots,
                               kg_schedule *schedule);
