#include "gen/reads.h"

#include "gen/expr_ops.h"
#include "gen/unit.h"

static kgen_status evaluate_operand(const kg_knowledge *k, kg_expr operand, int64_t *value) {
    operand.text = "";
    return kg_expr_eval(&operand, k->slots, value);
}

uint32_t kg_expr_reads(const kg_knowledge *k, const kg_expr *expr) {
    const kg_slots params = k->t->params;
    if (!expr || expr->last_slot < params.first)
        return 0;
    if (expr->op == OP_VARIABLE)
        return expr->value < params.end ? k->unknown & 1U << (expr->value - params.first) : 0;
    const kg_expr *const *operands = expr->operands;
    uint32_t first = kg_expr_reads(k, operands[0]);
    if (first || (expr->op != OP_CHOOSE && expr->op != OP_OR && expr->op != OP_AND))
        return first | kg_expr_reads(k, operands[1]) | kg_expr_reads(k, operands[2]);
    int64_t value;
    if (evaluate_operand(k, *operands[0], &value) != KGEN_OK)
        return 0;
    if (expr->op == OP_CHOOSE)
        return kg_expr_reads(k, operands[value ? 1 : 2]);
    return (expr->op == OP_AND) == (value != 0) ? kg_expr_reads(k, operands[1]) : 0;
}

bool kg_expr_never_holds(const kg_knowledge *k, const kg_expr *expr) {
    int64_t holds;
    return !kg_expr_reads(k, expr) &&
           (kg_expr_eval_or(expr, k->slots, true, &holds) != KGEN_OK || !holds);
}

kgen_status kg_stage_macros_find(kg_arena *arena, const kg_template *t, const kg_stage *stage,
                                 kg_stage_macros *macros) {
    *macros = (kg_stage_macros){0};
    KG_NEW(arena, macros->constants, t->constant_count + 1);
    for (int slot = t->params.first; slot < t->params.end; slot++)
        macros->params |= (uint32_t)kg_unit_names(t, stage, t->variables[slot].name)
                          << (slot - t->params.first);
    for (int i = 0; i < t->constant_count; i++)
        macros->constants[i] = t->constants[i].expr->last_slot >= t->params.first &&
                               kg_unit_names(t, stage, t->constants[i].name);
    return KGEN_OK;
}

static uint32_t reads_of_all(const kg_knowledge *k, const kg_expr *const *exprs, int count) {
    uint32_t params = 0;
    for (int i = 0; i < count; i++)
        params |= kg_expr_reads(k, exprs[i]);
    return params;
}

static uint32_t reads_of_buffer(const kg_knowledge *k, const kg_tensor *buffer) {
    if (kg_expr_never_holds(k, buffer->when))
        return 0;
    return kg_expr_reads(k, buffer->when) | kg_expr_reads(k, buffer->dtype) |
           reads_of_all(k, buffer->shape, buffer->rank);
}

static uint32_t reads_of_map(const kg_knowledge *k, const kg_map_source *map) {
    uint32_t params = reads_of_buffer(k, kg_mapped_buffer(k->t, map));
    if (kg_expr_never_holds(k, map->view.when))
        return params;
    return params | reads_of_buffer(k, &map->view) | reads_of_all(k, map->box, map->view.rank) |
           kg_expr_reads(k, map->swizzle) | kg_expr_reads(k, map->l2_fetch);
}

uint32_t kg_stage_reads(const kg_knowledge *k, const kg_stage *stage,
                        const kg_stage_macros *macros) {
    const kg_template *t = k->t;
    const kg_expr *const singles[] = {stage->when, stage->shared, stage->cluster, stage->occupancy};
    uint32_t params = (macros->params & k->unknown) | reads_of_all(k, singles, KG_COUNT(singles)) |
                      reads_of_all(k, stage->grid, 3) | reads_of_all(k, stage->block, 3);
    for (int i = 0; i < t->constant_count; i++)
        if (macros->constants[i])
            params |= kg_expr_reads(k, t->constants[i].expr);
    for (const kg_arg *arg = stage->args; arg < stage->args + stage->arg_count; arg++) {
        params |= kg_expr_reads(k, arg->expr);
        if (arg->kind == KG_ARG_WORKSPACE)
            params |= reads_of_buffer(k, &t->workspace[arg->index]);
        if (arg->kind == KG_ARG_MAP)
            params |= reads_of_map(k, &t->maps[arg->index]);
    }
    return params;
}
