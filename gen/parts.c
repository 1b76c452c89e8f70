#include "gen/parts.h"

#include <strings.h>

#include "gen/sources.h"

#define PART_KEYS                                                                                  \
    "include options dims scalars tensors params let constants constraints workspace tensor_maps " \
    "stages data generate reference cost shapes"

typedef struct {
    kg_template *t;
    const char *included[KG_MAX_PARTS];
    int count;
} merger;

static bool has_key(const kg_node *node, const char *key) {
    return node->key && strcasecmp(node->key, key) == 0;
}

static bool is_empty(const kg_node *node) {
    return node->kind == KG_NODE_TEXT && !*node->text;
}

static kgen_status merge(kg_node *into, kg_node *from, int levels);

/* `levels` is how deep below `parent` two entries of one key are merged, rather than refused. */
static kgen_status adopt(kg_node *parent, kg_node *child, int levels) {
    kg_node **link = &parent->first;
    while (*link && !(child->key && has_key(*link, child->key)))
        link = &(*link)->next;
    if (*link && levels == 0)
        return kg_node_fail(child, "'%s' is also given at %s:%d", child->key, (*link)->file,
                            (*link)->line);
    if (*link)
        return merge(*link, child, levels - 1);
    if (++parent->count > KG_DOCUMENT_MAX_ITEMS)
        return kg_node_fail(child, "more than %d items, with the parts'", KG_DOCUMENT_MAX_ITEMS);
    child->next = NULL;
    *link = child;
    return KGEN_OK;
}

static kgen_status merge(kg_node *into, kg_node *from, int levels) {
    if (is_empty(from))
        return KGEN_OK;
    if (is_empty(into))
        into->kind = from->kind;
    if (from->kind != into->kind || from->kind == KG_NODE_TEXT)
        return kg_node_fail(from,
                            "'%s' cannot be merged with the one at %s:%d, unless both are "
                            "lists or both are mappings",
                            from->key, into->file, into->line);
    for (kg_node *child = from->first, *next; child; child = next) {
        next = child->next;
        KG_TRY(adopt(into, child, levels));
    }
    return KGEN_OK;
}

/* Two sections hold lists and mappings where the others hold entries. */
static kgen_status add_section(kg_node *root, kg_node *section) {
    return adopt(root, section,
                 has_key(section, "reference") || has_key(section, "shapes") ? 2 : 1);
}

/* Renames the arguments of the stages under `node`, and sets the bit of each pair that it uses. */
static void rename_args(kg_node *node, const kg_node *pairs, uint64_t *used) {
    for (kg_node *child = node->first; child; child = child->next) {
        const kg_node *pair = has_key(node, "args") ? kg_node_get(pairs, child->text) : NULL;
        int index = 0;
        for (const kg_node *p = pairs->first; pair && p != pair; p = p->next)
            index++;
        if (pair) {
            *used |= UINT64_C(1) << index;
            child->text = pair->text;
        }
        rename_args(child, pairs, used);
    }
}

static kgen_status rename_in(kg_node *part, const kg_node *pairs) {
    KG_TRY(kg_node_expect(pairs, KG_NODE_MAP));
    if (pairs->count > KG_MAX_ARGS)
        return kg_node_fail(pairs, "'rename' has room for %d entries", KG_MAX_ARGS);
    uint64_t used = 0;
    rename_args(part, pairs, &used);
    KG_EACH(pair, pairs) {
        KG_TRY(kg_node_expect(pair, KG_NODE_TEXT));
        if (!(used & 1))
            return kg_node_fail(pair, "no stage of the part is passed '%s'", pair->key);
        used >>= 1;
    }
    return KGEN_OK;
}

static kgen_status read_part(merger *m, const kg_node *item, int depth, kg_node **part);

static kgen_status include_parts(merger *m, const kg_node *list, int depth, kg_node *root) {
    KG_TRY(kg_node_expect(list, KG_NODE_LIST));
    KG_EACH(item, list) {
        kg_node *part;
        KG_TRY(read_part(m, item, depth + 1, &part));
        for (kg_node *section = part->first, *next; section; section = next) {
            next = section->next;
            KG_TRY(add_section(root, section));
        }
    }
    return KGEN_OK;
}

static kgen_status parse_file(merger *m, const char *name, kg_bytes text, int depth,
                              kg_node **root) {
    kg_template *t = m->t;
    const char *file = name;
    if (!kg_is_shared_header(name))
        KG_KEEP(file, kg_arena_format(&t->arena, "%s/%s", t->folder, name));
    KG_TRY(kg_document_parse(&t->arena, file, text, root));
    KG_TRY(kg_node_expect_keys(*root, depth ? PART_KEYS : "name summary source " PART_KEYS));
    kg_node *section = (*root)->first;
    (*root)->first = NULL;
    (*root)->count = 0;
    for (kg_node *next; section; section = next) {
        next = section->next;
        KG_TRY(has_key(section, "include") ? include_parts(m, section, depth, *root)
                                           : add_section(*root, section));
    }
    return KGEN_OK;
}

/* A file is included once at most, which also rules out cycles. */
static kgen_status open_part(merger *m, const char *given, int depth, const char **name,
                             kg_bytes *text) {
    KG_TRY(kg_sources_name(m->t, given, name));
    if (!**name)
        return kg_invalid("write FILE or {file: FILE, rename: {ARGUMENT: OTHER}}");
    bool is_repeated = strcmp(*name, KG_MANIFEST_NAME) == 0;
    for (int i = 0; i < m->count; i++)
        is_repeated |= strcmp(*name, m->included[i]) == 0;
    if (is_repeated)
        return kg_invalid("%s is already part of this manifest", *name);
    if (depth > KG_MAX_PART_DEPTH)
        return kg_invalid("parts are nested deeper than %d levels", KG_MAX_PART_DEPTH);
    if (m->count == KG_MAX_PARTS)
        return kg_invalid("more than %d parts", KG_MAX_PARTS);
    m->included[m->count++] = *name;
    return kg_sources_read(m->t, *name, text);
}

static kgen_status read_part(merger *m, const kg_node *item, int depth, kg_node **part) {
    const kg_node *file = item, *pairs = kg_node_get(item, "rename");
    if (item->kind == KG_NODE_MAP) {
        KG_TRY(kg_node_expect_keys(item, "file rename"));
        KG_TRY(kg_node_require(item, "file", &file));
    }
    const char *name;
    kg_bytes text;
    kgen_status status = open_part(m, file->text, depth, &name, &text);
    if (status != KGEN_OK)
        return kg_node_blame(file, status);
    KG_TRY(parse_file(m, name, text, depth, part));
    return pairs ? rename_in(*part, pairs) : KGEN_OK;
}

kgen_status kg_parts_read(kg_template *t, const kg_node **root) {
    merger m = {.t = t};
    kg_bytes text;
    kg_node *merged;
    KG_TRY(kg_sources_read(t, KG_MANIFEST_NAME, &text));
    KG_TRY(parse_file(&m, KG_MANIFEST_NAME, text, 0, &merged));
    *root = merged;
    return KGEN_OK;
}
