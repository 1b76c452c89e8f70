#include "tuner/model.h"

#include <math.h>

const kg_model kg_fitted_model = {{[KG_LAUNCH_US] = 2.17,
                                   [KG_CLUSTER_US] = 0.82,
                                   [KG_WAIT_US] = 0.46,
                                   [KG_BARRIER_CYCLES] = 96,
                                   [KG_DEPENDENT_CYCLES] = 4.22,
                                   [KG_ISSUE_SHARE] = 0.84,
                                   [KG_FETCH_CYCLES] = 0.2,
                                   [KG_LOCAL_WEIGHT] = 21,
                                   [KG_MATRIX_SHARE] = 0.8,
                                   [KG_CACHE_BYTES] = 32,
                                   [KG_WAIT_OVERLAP] = 5.2,
                                   [KG_WAVE_OVERLAP] = 2.79,
                                   [KG_MATRIX_OVERLAP] = 3,
                                   [KG_MEMORY_OVERLAP] = 1.8}};

/* Large clusters do not tile a chip's groups of multiprocessors evenly. */
#define SHARE_FOR_CLUSTERS 0.9

enum {
    USUAL_BYTES_IN_FLIGHT = 32, /* for a thread */
    PORT_BYTES = 64,            /* between one multiprocessor and the cache, in a cycle */
    MATRIX_UNITS = 4            /* in a multiprocessor; a wave stays with one */
};

typedef struct {
    double blocks, threads, resident;
    double work[KG_WORK_COUNT];
    double code_instructions, local_share;
    bool has_clusters, has_large_clusters;
} stage_facts;

/* For what a stage does not state: an even share of the template's, and the code run once. */
static kgen_status guess_work(const kg_template *t, const kg_stage *stage, const int64_t *slots,
                              int stage_count, const kg_resources *r, stage_facts *s) {
    int64_t bytes, operations;
    KG_TRY(kg_expr_eval_or(t->cost_bytes, slots, 0, &bytes));
    KG_TRY(kg_expr_eval_or(stage->work[KG_WORK_MATRIX] ? NULL : t->cost_operations, slots, 0,
                           &operations));
    for (int i = 0; i < t->tensor_count && !t->cost_bytes; i++) {
        kg_layout layout;
        KG_TRY(kg_tensor_layout(&t->tensors[i], slots, &layout));
        bytes += (int64_t)layout.bytes;
    }
    KG_TRY(kg_expr_eval_or(stage->work[KG_WORK_BYTES], slots, bytes / stage_count, &bytes));
    double threads = s->blocks * s->threads, bytes_of_thread = fmax(0, (double)bytes / threads);
    s->work[KG_WORK_BYTES] = (double)bytes;
    s->work[KG_WORK_INSTRUCTIONS] = s->code_instructions + bytes_of_thread / sizeof(int32_t) +
                                    (double)operations / stage_count / threads;
    s->work[KG_WORK_WAITS] = ceil(bytes_of_thread / USUAL_BYTES_IN_FLIGHT);
    s->work[KG_WORK_BARRIERS] = r->mix[KG_MIX_BARRIER];
    return KGEN_OK;
}

static kgen_status read_stage(const kg_template *t, const kg_target *target, const int64_t *slots,
                              const kg_footprint *f, int index, stage_facts *s) {
    const kg_geometry *g = &f->schedule.geometries[index];
    const kg_resources *r = &f->resources[index];
    *s = (stage_facts){.blocks = kg_grid_blocks(g),
                       .threads = kg_block_threads(g),
                       .resident = r->resident_blocks,
                       .code_instructions = kg_instruction_count(r),
                       .has_clusters = g->cluster > 1,
                       .has_large_clusters = g->cluster > 2};
    s->local_share = r->mix[KG_MIX_LOCAL] / fmax(1, s->code_instructions);
    if (!f->is_compiled) /* the compiler takes as many registers as the bounds allow */
        s->resident = g->occupancy
                          ? (int)g->occupancy
                          : kg_resident_blocks(
                                target, g, &(kg_resources){.shared_bytes = (int)g->shared_bytes});
    KG_TRY(guess_work(t, f->schedule.stages[index], slots, f->schedule.count, r, s));
    for (int kind = 0; kind < KG_WORK_COUNT; kind++) {
        const kg_expr *stated = f->schedule.stages[index]->work[kind];
        int64_t amount;
        KG_TRY(kg_expr_eval_or(stated, slots, 0, &amount));
        if (stated)
            s->work[kind] = fmax(0, (double)amount);
    }
    return KGEN_OK;
}

static double overlap(double a, double b, double how_well) {
    return pow(pow(a, how_well) + pow(b, how_well), 1 / how_well);
}

/* For the busiest multiprocessor's matrix units, and the cache that feeds them. */
static double matrix_cycles(const double *c, const kg_target *target, const stage_facts *s,
                            double blocks_each) {
    double share = blocks_each / s->blocks;
    double waves = fmin(blocks_each, fmax(1, s->resident)) * ceil(s->threads / target->wave);
    double rate = target->matrix_flops * c[KG_MATRIX_SHARE] * fmin(1, waves / MATRIX_UNITS);
    double feeding = s->work[KG_WORK_CACHE_BYTES] *
                     fmax(share / PORT_BYTES, 1 / (target->multiprocessors * c[KG_CACHE_BYTES]));
    return overlap(s->work[KG_WORK_MATRIX] * share / rate, feeding, c[KG_MATRIX_OVERLAP]);
}

/* A stage is bound by the chain of steps in a block, by the lanes or the matrix units that its
 * waves share, or by memory. */
static double time_stage(const double *c, const kg_target *target, const stage_facts *s) {
    double cycle_us = 1.0 / target->megahertz;
    double multiprocessors =
        target->multiprocessors * (s->has_large_clusters ? SHARE_FOR_CLUSTERS : 1);
    double blocks_each = ceil(s->blocks / multiprocessors);
    double turns = fmax(1, blocks_each / fmax(1, s->resident));
    turns = (turns + ceil(turns)) / 2; /* a last turn that is part empty goes faster */

    double instructions = s->work[KG_WORK_INSTRUCTIONS] * (1 + c[KG_LOCAL_WEIGHT] * s->local_share);
    double barriers_us = s->work[KG_WORK_BARRIERS] * c[KG_BARRIER_CYCLES] * cycle_us;
    double block_us = overlap(instructions * c[KG_DEPENDENT_CYCLES] * cycle_us,
                              s->work[KG_WORK_WAITS] * c[KG_WAIT_US], c[KG_WAIT_OVERLAP]);
    double chain_us = turns * block_us + (turns - 1) * barriers_us;
    double lanes_each = blocks_each * ceil(s->threads / target->wave) * target->wave;
    double lanes_us = instructions * lanes_each / target->lanes * c[KG_ISSUE_SHARE] * cycle_us;
    double memory_us = s->work[KG_WORK_BYTES] / (target->gigabytes_per_second * 1e3);

    /* Nothing hides these: all blocks meet them at about the same time. */
    double fixed_us = c[KG_LAUNCH_US] + (s->has_clusters ? c[KG_CLUSTER_US] : 0) + barriers_us +
                      s->code_instructions * c[KG_FETCH_CYCLES] * cycle_us;
    double busy_us =
        overlap(overlap(chain_us, lanes_us, c[KG_WAVE_OVERLAP]),
                matrix_cycles(c, target, s, blocks_each) * cycle_us, c[KG_MATRIX_OVERLAP]);
    return fixed_us + overlap(busy_us, memory_us, c[KG_MEMORY_OVERLAP]);
}

kgen_status kg_model_stage_time(const kg_model *model, const kg_template *t,
                                const kg_target *target, const kg_settings *variant,
                                const kg_footprint *footprint, int index, double *microseconds) {
    stage_facts facts;
    KG_TRY(read_stage(t, target, variant->slots, footprint, index, &facts));
    *microseconds = time_stage(model->of, target, &facts);
    return KGEN_OK;
}

kgen_status kg_model_time(const kg_model *model, const kg_template *t, const kg_target *target,
                          const kg_settings *variant, const kg_footprint *footprint,
                          double *microseconds) {
    *microseconds = 0;
    for (int i = 0; i < footprint->schedule.count; i++) {
        double of_stage;
        KG_TRY(kg_model_stage_time(model, t, target, variant, footprint, i, &of_stage));
        *microseconds += of_stage;
    }
    return KGEN_OK;
}
