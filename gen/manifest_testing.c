/* What a manifest says about proving and timing its kernel. */
#include <strings.h>

#include "gen/manifest.h"
#include "gen/settings.h"

static kgen_status named_tensor(const kg_template *t, const kg_node *at, const char *name,
                                int *index) {
    *index = kg_find_tensor(t->tensors, t->tensor_count, name);
    return *index >= 0 ? KGEN_OK : kg_node_fail(at, "there is no tensor '%s'", name);
}

static kgen_status read_fill(const kg_node *node, kg_fill *fill) {
    bool is_bits = strcasecmp(node->text, "bits") == 0;
    if (is_bits || strcasecmp(node->text, "zero") == 0) {
        fill->kind = is_bits ? KG_FILL_BITS : KG_FILL_ZERO;
        return KGEN_OK;
    }
    const kg_node *normal = kg_node_get(node, "normal");
    const kg_node *pair = normal ? normal : kg_node_get(node, "uniform");
    if (node->count != 1 || !pair || pair->kind != KG_NODE_LIST || pair->count != 2)
        return kg_node_fail(node, "write {normal: [MEAN, DEVIATION]}, {uniform: [LOW, HIGH]}, "
                                  "bits or zero");
    fill->kind = normal ? KG_FILL_NORMAL : KG_FILL_UNIFORM;
    KG_TRY(kg_node_real(pair->first, &fill->a));
    KG_TRY(kg_node_real(pair->first->next, &fill->b));
    if (normal && fill->b < 0)
        return kg_node_fail(pair, "a deviation cannot be negative");
    return normal || fill->a < fill->b ? KGEN_OK : kg_node_fail(pair, "uniform needs LOW < HIGH");
}

static kgen_status read_dataset(const kg_template *t, const kg_node *node, kg_dataset *set) {
    const kg_node *omit = kg_node_get(node, "omit"), *fills = kg_node_get(node, "fill");
    int index;
    KG_TRY(kg_node_expect_keys(node, "timed omit fill"));
    KG_TRY(kg_node_flag(kg_node_get(node, "timed"), &set->timed));
    KG_TRY(kg_node_expect(omit, KG_NODE_LIST));
    KG_EACH(item, omit) {
        KG_TRY(named_tensor(t, item, item->text, &index));
        if (!t->tensors[index].optional)
            return kg_node_fail(item, "'%s' is not optional", item->text);
        for (int i = 0; i < t->tensor_count; i++)
            set->omit[i] |= t->tensors[i].leader == t->tensors[index].leader;
    }
    KG_TRY(kg_node_expect(fills, KG_NODE_MAP));
    KG_EACH(item, fills) {
        KG_TRY(named_tensor(t, item, item->key, &index));
        if (t->tensors[index].role == KG_ROLE_OUT)
            return kg_node_fail(item, "'%s' is an output, so it has no data", item->key);
        KG_TRY(read_fill(item, &set->fills[index]));
    }
    return KGEN_OK;
}

/* The first set is timed if none asks to be. */
static kgen_status read_data(kg_manifest *m) {
    kg_template *t = m->t;
    const kg_variable *names = &t->variables[t->data_slot];
    const kg_node *section = kg_node_get(m->root, "data");
    bool any_timed = false;
    KG_TRY(kg_manifest_stages(m, kg_node_get(m->root, "generate"), KG_STAGES_TEST, &t->generate));
    KG_NEW(&t->arena, t->datasets, names->value_count);
    while (t->dataset_count < names->value_count) {
        kg_dataset *set = &t->datasets[t->dataset_count];
        set->name = t->words[names->values[t->dataset_count++]];
        for (int i = 0; i < t->tensor_count; i++)
            set->fills[i] = (kg_fill){t->generate.count ? KG_FILL_ZERO : KG_FILL_NORMAL, 0, 1};
        KG_TRY(read_dataset(t, kg_node_get(section, set->name), set));
        any_timed |= set->timed;
    }
    t->datasets[0].timed |= !any_timed;
    return KGEN_OK;
}

static kgen_status read_comparison(const kg_node *node, kg_comparison *comparison) {
    if (strcasecmp(node->text, "bits") == 0) {
        comparison->mode = KG_COMPARE_BITS;
        return KGEN_OK;
    }
    if (node->kind != KG_NODE_MAP)
        return kg_node_fail(node, "write bits or {relative: NUMBER, absolute: NUMBER}");
    comparison->mode = KG_COMPARE_CLOSE;
    KG_TRY(kg_node_expect_keys(node, "relative absolute"));
    KG_TRY(kg_node_real(kg_node_get(node, "relative"), &comparison->relative));
    KG_TRY(kg_node_real(kg_node_get(node, "absolute"), &comparison->absolute));
    if (comparison->relative < 0 || comparison->absolute < 0)
        return kg_node_fail(node, "a tolerance cannot be negative");
    return KGEN_OK;
}

static bool is_given_to_check(const kg_template *t, int pointer) {
    for (int s = 0; s < t->check.count; s++)
        if (kg_stage_takes(&t->check.items[s], pointer))
            return true;
    return false;
}

static kgen_status read_reference(kg_manifest *m) {
    kg_template *t = m->t;
    const kg_node *node = kg_node_get(m->root, "reference");
    if (!node)
        return KGEN_OK;
    const kg_node *compare = kg_node_get(node, "compare");
    KG_TRY(kg_node_expect_keys(node, "stages compare check"));
    KG_TRY(kg_manifest_stages(m, kg_node_get(node, "stages"), KG_STAGES_TEST, &t->reference));
    KG_TRY(kg_manifest_stages(m, kg_node_get(node, "check"), KG_STAGES_CHECK, &t->check));
    if (t->check.count > 0 && !is_given_to_check(t, KG_FAULT_POINTER))
        return kg_node_fail(kg_node_get(node, "check"),
                            "no 'check' stage takes 'faults', so none can report one");
    KG_TRY(kg_node_expect(compare, KG_NODE_MAP));
    KG_EACH(item, compare) {
        int index;
        KG_TRY(named_tensor(t, item, item->key, &index));
        if (t->tensors[index].role == KG_ROLE_IN)
            return kg_node_fail(item, "'%s' is not an output", item->key);
        KG_TRY(read_comparison(item, &t->tensors[index].comparison));
    }
    /* With no kernel at all, the user's expected outputs judge, and each dtype has a default. */
    for (int i = 0; i < t->tensor_count && t->reference.count + t->check.count > 0; i++) {
        const kg_tensor *tensor = &t->tensors[i];
        if (tensor->role != KG_ROLE_IN && tensor->comparison.mode == KG_COMPARE_NONE &&
            !is_given_to_check(t, i))
            return kg_node_fail(node,
                                "nothing verifies '%s': list it under 'compare', or pass it "
                                "to a 'check' stage",
                                tensor->name);
    }
    return KGEN_OK;
}

static kgen_status read_shapes(kg_template *t, const kg_node *list, kg_shapes *shapes) {
    KG_TRY(kg_node_expect(list, KG_NODE_LIST));
    KG_NEW(&t->arena, shapes->items, list ? list->count : 0);
    KG_EACH(item, list) {
        kg_settings settings = {0};
        KG_TRY(kg_node_text(item, &shapes->items[shapes->count++]));
        kgen_status status = kg_settings_parse(t, item->text, kg_argument_slots(t), &settings);
        if (status != KGEN_OK)
            return kg_node_blame(item, status);
    }
    return KGEN_OK;
}

kgen_status kg_manifest_read_testing(kg_manifest *m) {
    kg_template *t = m->t;
    const kg_node *cost = kg_node_get(m->root, "cost"), *shapes = kg_node_get(m->root, "shapes");
    KG_TRY(read_data(m));
    KG_TRY(read_reference(m));
    KG_TRY(kg_node_expect_keys(cost, "bytes operations matrix"));
    KG_TRY(kg_manifest_number(m, cost, "bytes", t->dims.end, &t->cost_bytes));
    KG_TRY(kg_manifest_number(m, cost, "operations", t->dims.end, &t->cost_operations));
    KG_TRY(kg_manifest_number(m, cost, "matrix", t->dims.end, &t->cost_matrix));
    KG_TRY(kg_node_expect_keys(shapes, "tune check"));
    KG_TRY(read_shapes(t, kg_node_get(shapes, "tune"), &t->tune_shapes));
    return read_shapes(t, kg_node_get(shapes, "check"), &t->check_shapes);
}
