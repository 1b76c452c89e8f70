#include "gen/geometry.h"

#include <inttypes.h>
#include <string.h>

#include "gen/tensor_maps.h"

/* Far above any device's memory, and low enough that sums of sizes cannot overflow. */
#define MAX_TENSOR_BYTES ((size_t)1 << 52)

static kgen_status measure(const kg_tensor *tensor, const int64_t *slots, kg_layout *layout) {
    int64_t present, optional, is_read, dtype, rank;
    *layout = (kg_layout){0};
    KG_TRY(kg_expr_eval_or(tensor->when, slots, true, &present));
    if (!present)
        return KGEN_OK;
    KG_TRY(kg_expr_eval_or(tensor->optional, slots, false, &optional));
    KG_TRY(kg_expr_eval_or(tensor->read_when, slots, true, &is_read));
    KG_TRY(kg_expr_eval(tensor->dtype, slots, &dtype));
    if (dtype >= KG_DTYPE_COUNT)
        return kg_invalid("'%s' is not a dtype", tensor->dtype->text);
    KG_TRY(kg_expr_eval_or(tensor->used_rank, slots, tensor->rank, &rank));
    if (rank < 1 || rank > tensor->rank)
        return kg_invalid("its rank is %" PRId64 ", outside 1 to %d", rank, tensor->rank);
    *layout = (kg_layout){true, optional != 0, &kg_dtypes[dtype], .rank = (int)rank, .count = 1};
    layout->role = is_read ? tensor->role : KG_ROLE_OUT;
    for (int i = 0; i < rank; i++) {
        KG_TRY(kg_expr_eval(tensor->shape[i], slots, &layout->shape[i]));
        if (layout->shape[i] < 0)
            return kg_invalid("the size '%s' is negative", tensor->shape[i]->text);
        if (__builtin_mul_overflow(layout->count, layout->shape[i], &layout->count) ||
            layout->count > MAX_TENSOR_BYTES / (size_t)layout->dtype->bytes)
            return kg_invalid("it would take more than 2^52 bytes");
    }
    layout->bytes = layout->count * (size_t)layout->dtype->bytes;
    return KGEN_OK;
}

kgen_status kg_tensor_layout(const kg_tensor *tensor, const int64_t *slots, kg_layout *layout) {
    kgen_status status = measure(tensor, slots, layout);
    return status == KGEN_OK ? KGEN_OK : kg_blame(status, "tensor '%s'", tensor->name);
}

kgen_status kg_tensor_alignment(const kg_template *t, int index, const int64_t *slots,
                                size_t *alignment) {
    const kg_tensor *tensor = &t->tensors[index];
    bool is_mapped;
    kg_layout layout;
    int64_t wanted;
    *alignment = 1;
    KG_TRY(kg_tensor_layout(tensor, slots, &layout));
    if (!layout.present)
        return KGEN_OK;
    KG_TRY(kg_expr_eval_or(tensor->align, slots, 1, &wanted));
    if (wanted < 1 || wanted > KG_WORKSPACE_ALIGNMENT || (wanted & (wanted - 1)))
        return kg_invalid("the alignment of '%s' is %" PRId64 ", not a power of two up to %d",
                          tensor->name, wanted, KG_WORKSPACE_ALIGNMENT);
    KG_TRY(kg_tensor_is_mapped(t, index, slots, &is_mapped));
    if (is_mapped && wanted < KG_MAP_ALIGNMENT)
        wanted = KG_MAP_ALIGNMENT;
    *alignment = (size_t)(wanted > layout.dtype->bytes ? wanted : layout.dtype->bytes);
    return KGEN_OK;
}

kgen_status kg_tensors_check_pairs(const kg_template *t, uint32_t usable, uint32_t passed) {
    for (uint32_t left = usable; left; left &= left - 1) {
        int one = __builtin_ctz(left), leader = t->tensors[one].leader;
        bool has_one = passed >> one & 1, has_leader = passed >> leader & 1;
        if (usable >> leader & 1 && has_one != has_leader)
            return kg_invalid("the tensor '%s' is passed without '%s': pass both or neither",
                              t->tensors[has_one ? one : leader].name,
                              t->tensors[has_one ? leader : one].name);
    }
    return KGEN_OK;
}

/* A missing expression stands for `least`. */
static kgen_status bounded(const char *what, const kg_expr *expr, const int64_t *slots,
                           int64_t least, int64_t most, unsigned *out) {
    int64_t value;
    KG_TRY(kg_expr_eval_or(expr, slots, least, &value));
    if (value < least || value > most)
        return kg_invalid("%s is %" PRId64 ", outside %" PRId64 " to %" PRId64, what, value, least,
                          most);
    *out = (unsigned)value;
    return KGEN_OK;
}

static kgen_status size_launch(const kg_stage *stage, const kg_target *target, const int64_t *slots,
                               kg_geometry *g) {
    static const int64_t max_grid[3] = {INT32_MAX, 65535, 65535};
    static const int64_t max_block[3] = {KG_MAX_BLOCK_THREADS, KG_MAX_BLOCK_THREADS, 64};
    for (int axis = 0; axis < 3; axis++) {
        KG_TRY(bounded("the grid", stage->grid[axis], slots, 1, max_grid[axis], &g->grid[axis]));
        KG_TRY(
            bounded("the block", stage->block[axis], slots, 1, max_block[axis], &g->block[axis]));
    }
    for (int axis = 0; axis < 3 && target->vendor == KG_VENDOR_AMD; axis++)
        if ((uint64_t)g->grid[axis] * g->block[axis] > UINT32_MAX)
            return kg_invalid("%u blocks of %u threads are more than the 2^32 that AMD allows",
                              g->grid[axis], g->block[axis]);
    unsigned threads = kg_block_threads(g);
    if (threads > KG_MAX_BLOCK_THREADS)
        return kg_invalid("a block has %u threads; the limit is %d", threads, KG_MAX_BLOCK_THREADS);
    KG_TRY(bounded("shared memory", stage->shared, slots, 0, target->shared_per_block,
                   &g->shared_bytes));
    KG_TRY(bounded("the cluster size", stage->cluster, slots, 1, target->max_cluster, &g->cluster));
    if (g->grid[0] % g->cluster != 0)
        return kg_invalid("clusters of %u do not divide a grid of %u", g->cluster, g->grid[0]);

    int64_t resident = target->threads_per_multiprocessor / (int64_t)threads;
    int64_t shared = (int64_t)g->shared_bytes + target->shared_reserved;
    shared += (target->shared_step - shared % target->shared_step) % target->shared_step;
    if (shared * resident > target->shared_per_multiprocessor)
        resident = target->shared_per_multiprocessor / shared;
    g->overlap = stage->overlap;
    return bounded("the occupancy", stage->occupancy, slots, 0, resident, &g->occupancy);
}

static kgen_status place_buffer(const kg_template *t, int index, const int64_t *slots, bool *placed,
                                kg_schedule *schedule) {
    if (placed[index])
        return KGEN_OK;
    kg_layout layout;
    KG_TRY(kg_tensor_layout(&t->workspace[index], slots, &layout));
    placed[index] = true;
    schedule->workspace_bytes += -schedule->workspace_bytes % KG_WORKSPACE_ALIGNMENT;
    schedule->workspace_offsets[index] = schedule->workspace_bytes;
    schedule->workspace_bytes += layout.bytes;
    return KGEN_OK;
}

static kgen_status place_args(const kg_template *t, const kg_stage *stage, const kg_target *target,
                              const int64_t *slots, bool *placed, kg_schedule *schedule) {
    for (const kg_arg *arg = stage->args; arg < stage->args + stage->arg_count; arg++) {
        int64_t value;
        KG_TRY(kg_expr_eval_or(arg->expr, slots, 0, &value));
        if (arg->kind == KG_ARG_I32 && (value < INT32_MIN || value > INT32_MAX))
            return kg_invalid("the argument '%s' is %" PRId64 ", too large for a 32-bit int",
                              arg->text, value);
        if (arg->kind == KG_ARG_WORKSPACE)
            KG_TRY(place_buffer(t, arg->index, slots, placed, schedule));
        if (arg->kind != KG_ARG_MAP)
            continue;
        const kg_map_source *source = &t->maps[arg->index];
        KG_TRY(kg_map_measure(t, source, target, slots, &schedule->maps[arg->index]));
        if (source->is_of_workspace && schedule->maps[arg->index].rank > 0)
            KG_TRY(place_buffer(t, source->buffer, slots, placed, schedule));
    }
    return KGEN_OK;
}

uint32_t kg_active_stages(const kg_stages *stages, const int64_t *slots) {
    uint32_t mask = 0;
    for (int i = 0; i < stages->count; i++) {
        int64_t active;
        if (kg_expr_eval_or(stages->items[i].when, slots, true, &active) == KGEN_OK && active)
            mask |= 1U << i;
    }
    return mask;
}

kgen_status kg_schedule_stages(const kg_template *t, const kg_stages *stages,
                               const kg_target *target, const int64_t *slots,
                               kg_schedule *schedule) {
    bool placed[KG_MAX_TENSORS] = {false};
    schedule->count = 0;
    schedule->workspace_bytes = 0;
    memset(schedule->maps, 0, (size_t)t->map_count * sizeof *schedule->maps);
    for (const kg_stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
        int64_t active;
        KG_TRY(kg_expr_eval_or(stage->when, slots, true, &active));
        if (!active)
            continue;
        kgen_status status =
            size_launch(stage, target, slots, &schedule->geometries[schedule->count]);
        if (status == KGEN_OK)
            status = place_args(t, stage, target, slots, placed, schedule);
        if (status != KGEN_OK)
            return kg_blame(status, "stage %s on %s", stage->entry, target->arch);
        schedule->stages[schedule->count++] = stage;
    }
    return KGEN_OK;
}
