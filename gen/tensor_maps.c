/* The limits are those that cuda.h gives for cuTensorMapEncodeTiled. */
#include "gen/tensor_maps.h"

#include <inttypes.h>

#include "gen/geometry.h"

/* The driver allows twice this, but a copy's coordinates are signed 32-bit numbers. */
#define MAX_SIZE (INT64_C(1) << 31)
#define STRIDE_LIMIT (INT64_C(1) << 40)

enum { MAX_BOX = 256, USUAL_L2_FETCH = 128 };

static kgen_status read_shape(const kg_layout *view, kg_tensor_map *map) {
    int64_t stride = view->dtype->bytes;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->shape[axis] > MAX_SIZE)
            return kg_invalid("a size is %" PRId64 "; the limit is 2^31", view->shape[axis]);
        map->shape[axis] = view->shape[axis];
        stride *= view->shape[axis];
        if (axis > 0 && stride % KG_MAP_ALIGNMENT != 0)
            return kg_invalid("its rows have %" PRId64 " bytes, which is not a multiple of %d",
                              stride, KG_MAP_ALIGNMENT);
        if (axis > 0 && stride >= STRIDE_LIMIT)
            return kg_invalid("a stride has %" PRId64 " bytes, and must be under 2^40", stride);
    }
    return KGEN_OK;
}

/* 0, `least`, or two or four times that. */
static kgen_status read_span(const char *key, const kg_expr *expr, const int64_t *slots, int least,
                             int usual, int *span) {
    int64_t value;
    KG_TRY(kg_expr_eval_or(expr, slots, usual, &value));
    *span = (int)value;
    if (value == *span && (!*span || *span == least || *span == 2 * least || *span == 4 * least))
        return KGEN_OK;
    return kg_invalid("'%s' is %" PRId64 ", not 0, %d, %d or %d", key, value, least, 2 * least,
                      4 * least);
}

static kgen_status read_box(const kg_map_source *source, const kg_target *target,
                            const int64_t *slots, kg_tensor_map *map) {
    int64_t bytes = map->element_bytes;
    for (int axis = 0; axis < map->rank; axis++) {
        KG_TRY(kg_expr_eval(source->box[axis], slots, &map->box[axis]));
        if (map->box[axis] < 1 || map->box[axis] > MAX_BOX)
            return kg_invalid("the box's size '%s' is %" PRId64 ", outside 1 to %d",
                              source->box[axis]->text, map->box[axis], MAX_BOX);
        bytes *= map->box[axis];
    }
    int row = (int)map->box[map->rank - 1] * map->element_bytes;
    if (row % KG_MAP_ALIGNMENT != 0)
        return kg_invalid("the box's rows have %d bytes, which is not a multiple of %d", row,
                          KG_MAP_ALIGNMENT);
    if (map->swizzle && row > map->swizzle)
        return kg_invalid("the box's rows have %d bytes, more than its swizzle of %d", row,
                          map->swizzle);
    if (bytes > target->shared_per_block)
        return kg_invalid("the box has %" PRId64 " bytes, and shared memory only %d", bytes,
                          target->shared_per_block);
    return KGEN_OK;
}

static kgen_status measure(const kg_template *t, const kg_map_source *source,
                           const kg_target *target, const int64_t *slots, kg_tensor_map *map) {
    const kg_tensor *buffer = kg_mapped_buffer(t, source);
    kg_layout whole, view;
    *map = (kg_tensor_map){0};
    if (!kg_has_tensor_maps(target))
        return kg_invalid("only NVIDIA GPUs from sm_90 on have them");
    KG_TRY(kg_tensor_layout(buffer, slots, &whole));
    if (!whole.present)
        return KGEN_OK;
    KG_TRY(kg_tensor_layout(&source->view, slots, &view));
    if (view.bytes > whole.bytes)
        return kg_invalid("it covers %zu bytes, and '%s' has %zu", view.bytes, buffer->name,
                          whole.bytes);
    if (view.bytes == 0)
        return KGEN_OK;
    *map = (kg_tensor_map){view.rank, view.dtype->name, .element_bytes = view.dtype->bytes};
    KG_TRY(read_shape(&view, map));
    KG_TRY(read_span("swizzle", source->swizzle, slots, KG_LEAST_SWIZZLE, 0, &map->swizzle));
    KG_TRY(read_span("l2_fetch", source->l2_fetch, slots, KG_LEAST_L2_FETCH, USUAL_L2_FETCH,
                     &map->l2_fetch));
    return read_box(source, target, slots, map);
}

kgen_status kg_map_measure(const kg_template *t, const kg_map_source *source,
                           const kg_target *target, const int64_t *slots, kg_tensor_map *map) {
    kgen_status status = measure(t, source, target, slots, map);
    return status == KGEN_OK ? KGEN_OK : kg_blame(status, "tensor map '%s'", source->view.name);
}

kgen_status kg_tensor_is_mapped(const kg_template *t, int tensor, const int64_t *slots,
                                bool *is_mapped) {
    *is_mapped = false;
    for (int s = 0; s < t->stages.count; s++) {
        const kg_stage *stage = &t->stages.items[s];
        for (const kg_arg *arg = stage->args; arg < stage->args + stage->arg_count; arg++) {
            if (!kg_arg_maps(t, arg, tensor))
                continue;
            int64_t applies;
            KG_TRY(kg_expr_eval_or(stage->when, slots, true, &applies));
            if (applies)
                KG_TRY(kg_expr_eval_or(t->maps[arg->index].view.when, slots, true, &applies));
            *is_mapped |= applies != 0;
        }
    }
    return KGEN_OK;
}
