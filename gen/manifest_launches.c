/* A manifest's tensors, and the stages that work on them. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "gen/manifest.h"
#include "gen/settings.h"
#include "gen/sources.h"
#include "gen/words.h"

enum { MAX_ENTRY_BYTES = 255 };

int kg_find_tensor(const kg_tensor *tensors, int count, const char *name) {
    while (count-- > 0)
        if (strcasecmp(tensors[count].name, name) == 0)
            break;
    return count;
}

/* One expression, or a list of up to `limit`. */
static kgen_status read_extents(kg_manifest *m, const kg_node *map, const char *key, int limit,
                                int slot_end, const kg_expr **extents, int *count) {
    const kg_node *node;
    KG_TRY(kg_node_require(map, key, &node));
    *count = 0;
    if (node->kind != KG_NODE_LIST)
        return kg_manifest_expr(m, node, KG_WANT_NUMBER, slot_end, &extents[(*count)++]);
    if (node->count < 1 || node->count > limit)
        return kg_node_fail(node, "'%s' takes 1 to %d sizes", key, limit);
    KG_EACH(item, node) {
        KG_TRY(kg_manifest_expr(m, item, KG_WANT_NUMBER, slot_end, &extents[(*count)++]));
    }
    return KGEN_OK;
}

static kgen_status read_buffer(kg_manifest *m, const kg_node *node, int slot_end, kg_tensor *out) {
    const kg_node *dtype;
    *out = (kg_tensor){.name = node->key, .help = ""};
    KG_TRY(kg_node_text(kg_node_get(node, "help"), &out->help));
    KG_TRY(kg_node_require(node, "dtype", &dtype));
    KG_TRY(kg_manifest_expr(m, dtype, KG_WANT_WORD, slot_end, &out->dtype));
    return read_extents(m, node, "shape", KG_MAX_RANK, slot_end, out->shape, &out->rank);
}

static kgen_status read_role(const kg_node *node, kg_role *role) {
    static const char *const names[] = {"in", "out", "inout"};
    for (int i = 0; i < KG_COUNT(names); i++) {
        *role = (kg_role)i;
        if (!node || strcasecmp(node->text, names[i]) == 0)
            return KGEN_OK;
    }
    return kg_node_fail(node, "a role is in, out or inout, not '%s'", node->text);
}

/* A tensor that is passed `with` another is optional whenever that one is. */
static kgen_status read_leader(kg_template *t, const kg_node *with, int index) {
    kg_tensor *tensor = &t->tensors[index];
    tensor->leader = index;
    if (!with)
        return KGEN_OK;
    KG_TRY(kg_node_expect(with, KG_NODE_TEXT));
    int named = kg_find_tensor(t->tensors, index, with->text);
    if (named < 0 || !t->tensors[named].optional)
        return kg_node_fail(with, "'%s' is not an optional tensor above this one", with->text);
    if (tensor->optional)
        return kg_node_fail(with, "give 'optional' or 'with', not both");
    tensor->leader = t->tensors[named].leader;
    tensor->optional = t->tensors[named].optional;
    return KGEN_OK;
}

static kgen_status read_tensors(kg_manifest *m) {
    kg_template *t = m->t;
    const kg_node *section;
    KG_TRY(kg_node_require(m->root, "tensors", &section));
    KG_TRY(kg_manifest_section(m, "tensors", KG_MAX_TENSORS, &section));
    KG_EACH(node, section) {
        kg_tensor *tensor = &t->tensors[t->tensor_count++];
        KG_TRY(kg_node_expect_keys(
            node, "dtype shape rank role read_when when optional with align help"));
        KG_TRY(read_buffer(m, node, t->dims.end, tensor));
        KG_TRY(kg_manifest_number(m, node, "rank", t->dims.end, &tensor->used_rank));
        KG_TRY(read_role(kg_node_get(node, "role"), &tensor->role));
        KG_TRY(kg_manifest_number(m, node, "read_when", t->dims.end, &tensor->read_when));
        if (tensor->read_when && tensor->role != KG_ROLE_INOUT)
            return kg_node_fail(node, "'read_when' needs the role inout");
        KG_TRY(kg_manifest_number(m, node, "when", t->dims.end, &tensor->when));
        KG_TRY(kg_manifest_number(m, node, "optional", t->dims.end, &tensor->optional));
        KG_TRY(kg_manifest_number(m, node, "align", t->params.end, &tensor->align));
        KG_TRY(read_leader(t, kg_node_get(node, "with"), t->tensor_count - 1));
    }
    KG_TRY(kg_manifest_section(m, "workspace", KG_MAX_TENSORS, &section));
    KG_EACH(node, section) {
        if (kg_find_tensor(t->tensors, t->tensor_count, node->key) >= 0)
            return kg_node_fail(node, "'%s' is also a tensor", node->key);
        KG_TRY(kg_node_expect_keys(node, "dtype shape help"));
        KG_TRY(read_buffer(m, node, t->params.end, &t->workspace[t->workspace_count++]));
    }
    return KGEN_OK;
}

static kgen_status read_view(kg_manifest *m, const kg_node *node, kg_map_source *map) {
    const kg_template *t = m->t;
    const kg_node *of;
    KG_TRY(kg_node_require(node, "of", &of));
    KG_TRY(kg_node_expect(of, KG_NODE_TEXT));
    map->buffer = kg_find_tensor(t->tensors, t->tensor_count, of->text);
    map->is_of_workspace = map->buffer < 0;
    if (map->is_of_workspace)
        map->buffer = kg_find_tensor(t->workspace, t->workspace_count, of->text);
    if (map->buffer < 0)
        return kg_node_fail(of, "there is no tensor or workspace buffer '%s'", of->text);
    kg_tensor *view = &map->view;
    *view = *kg_mapped_buffer(t, map);
    view->name = node->key;
    view->help = "";
    view->when = NULL;
    KG_TRY(kg_node_text(kg_node_get(node, "help"), &view->help));
    KG_TRY(kg_manifest_number(m, node, "when", t->params.end, &view->when));
    KG_TRY(
        kg_manifest_expr(m, kg_node_get(node, "dtype"), KG_WANT_WORD, t->params.end, &view->dtype));
    if (kg_node_get(node, "shape")) {
        view->used_rank = NULL;
        return read_extents(m, node, "shape", KG_MAX_MAP_RANK, t->params.end, view->shape,
                            &view->rank);
    }
    if (view->used_rank)
        return kg_node_fail(of, "the rank of '%s' varies; give the map a 'shape'", of->text);
    if (view->rank > KG_MAX_MAP_RANK)
        return kg_node_fail(of, "'%s' has %d sizes; give the map a 'shape' of up to %d", of->text,
                            view->rank, KG_MAX_MAP_RANK);
    return KGEN_OK;
}

static kgen_status read_maps(kg_manifest *m) {
    kg_template *t = m->t;
    const kg_node *section;
    KG_TRY(kg_manifest_section(m, "tensor_maps", KG_MAX_MAPS, &section));
    KG_EACH(node, section) {
        kg_map_source *map = &t->maps[t->map_count++];
        int rank;
        if (kg_find_tensor(t->tensors, t->tensor_count, node->key) >= 0 ||
            kg_find_tensor(t->workspace, t->workspace_count, node->key) >= 0)
            return kg_node_fail(node, "'%s' is also a tensor or a workspace buffer", node->key);
        KG_TRY(kg_node_expect_keys(node, "of box shape dtype swizzle l2_fetch when help"));
        KG_TRY(read_view(m, node, map));
        KG_TRY(read_extents(m, node, "box", KG_MAX_MAP_RANK, t->params.end, map->box, &rank));
        if (rank != map->view.rank)
            return kg_node_fail(kg_node_get(node, "box"), "the box has %d sizes, and the shape %d",
                                rank, map->view.rank);
        KG_TRY(kg_manifest_number(m, node, "swizzle", t->params.end, &map->swizzle));
        KG_TRY(kg_manifest_number(m, node, "l2_fetch", t->params.end, &map->l2_fetch));
    }
    return KGEN_OK;
}

/* Resolves a name that is not an integer expression, if it is one of those. */
static bool find_named_arg(const kg_template *t, const char *name, kg_stages_use use, kg_arg *arg) {
    static const char expected[] = "expected.";
    arg->kind = KG_ARG_POINTER;
    if (use == KG_STAGES_CHECK && strcasecmp(name, "faults") == 0) {
        arg->index = KG_FAULT_POINTER;
        return true;
    }
    if (use == KG_STAGES_CHECK && strncasecmp(name, expected, strlen(expected)) == 0) {
        int index = kg_find_tensor(t->tensors, t->tensor_count, name + strlen(expected));
        arg->index = KG_FIRST_EXPECTED_POINTER + index;
        return index >= 0 && t->tensors[index].role != KG_ROLE_IN && t->reference.count > 0;
    }
    if ((arg->index = kg_find_tensor(t->tensors, t->tensor_count, name)) >= 0)
        return true;
    arg->kind = KG_ARG_WORKSPACE;
    if ((arg->index = kg_find_tensor(t->workspace, t->workspace_count, name)) >= 0)
        return true;
    arg->kind = KG_ARG_MAP;
    for (arg->index = 0; arg->index < t->map_count; arg->index++)
        if (strcasecmp(t->maps[arg->index].view.name, name) == 0)
            return true;
    arg->kind = KG_ARG_SCALAR;
    arg->index = kg_find_scalar(t, name);
    return arg->index >= 0;
}

static kgen_status read_arg(kg_manifest *m, const kg_node *node, kg_stages_use use, int slot_end,
                            kg_arg *arg) {
    const kg_node *value = node;
    if (node->kind == KG_NODE_MAP) {
        KG_TRY(kg_node_expect_keys(node, "i32 i64 f32 f64"));
        if (node->count != 1)
            return kg_node_fail(
                node, "write {i32: EXPRESSION}, {i64: EXPRESSION}, {f32: SCALAR} or {f64: SCALAR}");
        value = node->first;
    }
    arg->text = value->text;
    /* Brackets around a name say that its place is meant, whatever the parameter is called. */
    char name[KG_MAX_NAME + 1];
    int end = 0;
    bool is_bracketed = sscanf(arg->text, "(%63[^()])%n", name, &end) == 1 && !arg->text[end];
    const char *bare = is_bracketed ? name : arg->text;
    if (value == node && find_named_arg(m->t, bare, use, arg))
        return arg->kind == KG_ARG_MAP && use != KG_STAGES_KERNEL
                   ? kg_node_fail(value, "only the kernel's own stages can take a tensor map")
                   : KGEN_OK;
    if (kg_node_get(node, "f32") || kg_node_get(node, "f64")) {
        arg->kind = kg_node_get(node, "f32") ? KG_ARG_SCALAR : KG_ARG_DOUBLE;
        arg->index = kg_find_scalar(m->t, bare);
        if (arg->index >= 0 && arg->kind == KG_ARG_DOUBLE)
            m->t->scalars[arg->index].is_double = true;
        return arg->index >= 0 ? KGEN_OK
                               : kg_node_fail(value, "there is no scalar '%s'", arg->text);
    }
    arg->kind = kg_node_get(node, "i64") ? KG_ARG_I64 : KG_ARG_I32;
    return kg_manifest_expr(m, value, KG_WANT_EITHER, slot_end, &arg->expr);
}

/* It goes into the stub as it is, so it holds only names, numbers and the signs between them. */
static kgen_status check_entry(const kg_node *entry) {
    if (!strpbrk(entry->text, ":<"))
        return kg_manifest_check_name(entry, entry->text);
    int depth = 0;
    bool valid = isalpha((unsigned char)*entry->text) && strlen(entry->text) <= MAX_ENTRY_BYTES;
    for (const char *c = entry->text; valid && *c; c++) {
        depth += (*c == '<') - (*c == '>');
        valid = depth > 0 ? kg_is_name_char(*c) || strchr(":<>, ", *c)
                          : kg_is_name_char(*c) || *c == ':' || (*c == '>' && depth == 0 && !c[1]);
    }
    if (valid && depth == 0)
        return KGEN_OK;
    return kg_node_fail(entry,
                        "'%.80s' is not an entry like f, space::f or \"f<BLOCK, float>\"; inside "
                        "{}, one with a comma needs those quotes",
                        entry->text);
}

static kgen_status read_entry(kg_manifest *m, const kg_node *node, kg_stage *stage) {
    const kg_node *entry, *source = kg_node_get(node, "source");
    KG_TRY(kg_node_require(node, "entry", &entry));
    KG_TRY(check_entry(entry));
    stage->entry = entry->text;
    KG_KEEP(stage->place, kg_arena_format(&m->t->arena, "%s:%d", entry->file, entry->line));
    if (!source && !(source = kg_node_get(m->root, "source")))
        return kg_node_fail(node, "'source' is missing, both here and at the top");
    KG_TRY(kg_node_expect(source, KG_NODE_TEXT));
    kgen_status status = kg_sources_add(m->t, source->text, &stage->source);
    return status == KGEN_OK ? KGEN_OK : kg_node_blame(source, status);
}

static kgen_status read_work(kg_manifest *m, const kg_node *cost, kg_stage *stage) {
    static const char *const keys[KG_WORK_COUNT] = {"bytes",        "cache_bytes", "matrix",
                                                    "instructions", "waits",       "barriers"};
    if (!cost)
        return KGEN_OK;
    KG_TRY(kg_node_expect_keys(cost, "bytes cache_bytes matrix instructions waits barriers"));
    for (int kind = 0; kind < KG_WORK_COUNT; kind++)
        KG_TRY(kg_manifest_number(m, cost, keys[kind], m->t->params.end, &stage->work[kind]));
    return KGEN_OK;
}

static kgen_status read_stage(kg_manifest *m, const kg_node *node, kg_stages_use use,
                              kg_stage *stage) {
    int slot_end = m->t->params.end, extent_count;
    KG_TRY(kg_node_expect_keys(node, "entry source when grid block shared cluster occupancy "
                                     "overlap args cost"));
    KG_TRY(read_entry(m, node, stage));
    KG_TRY(read_extents(m, node, "grid", 3, slot_end, stage->grid, &extent_count));
    KG_TRY(read_extents(m, node, "block", 3, slot_end, stage->block, &extent_count));
    KG_TRY(kg_manifest_number(m, node, "when", slot_end, &stage->when));
    KG_TRY(kg_manifest_number(m, node, "shared", slot_end, &stage->shared));
    KG_TRY(kg_manifest_number(m, node, "cluster", slot_end, &stage->cluster));
    KG_TRY(kg_manifest_number(m, node, "occupancy", slot_end, &stage->occupancy));
    KG_TRY(kg_node_flag(kg_node_get(node, "overlap"), &stage->overlap));
    KG_TRY(read_work(m, kg_node_get(node, "cost"), stage));

    const kg_node *args;
    KG_TRY(kg_node_require(node, "args", &args));
    KG_TRY(kg_node_expect(args, KG_NODE_LIST));
    if (args->count > KG_MAX_ARGS)
        return kg_node_fail(args, "more than %d arguments", KG_MAX_ARGS);
    KG_NEW(&m->t->arena, stage->args, args->count);
    KG_EACH(item, args) {
        KG_TRY(read_arg(m, item, use, use == KG_STAGES_KERNEL ? slot_end : KG_MAX_SLOTS,
                        &stage->args[stage->arg_count++]));
    }
    return KGEN_OK;
}

kgen_status kg_manifest_stages(kg_manifest *m, const kg_node *list, kg_stages_use use,
                               kg_stages *stages) {
    if (!list)
        return KGEN_OK;
    if (list->kind != KG_NODE_LIST || list->count < 1 || list->count > KG_MAX_STAGES)
        return kg_node_fail(list, "'%s' is a list of 1 to %d stages", list->key, KG_MAX_STAGES);
    KG_NEW(&m->t->arena, stages->items, list->count);
    KG_EACH(node, list) {
        KG_TRY(read_stage(m, node, use, &stages->items[stages->count++]));
    }
    return KGEN_OK;
}

kgen_status kg_manifest_read_launches(kg_manifest *m) {
    const kg_node *stages;
    KG_TRY(read_tensors(m));
    KG_TRY(read_maps(m));
    KG_TRY(kg_node_require(m->root, "stages", &stages));
    return kg_manifest_stages(m, stages, KG_STAGES_KERNEL, &m->t->stages);
}
