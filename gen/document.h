/* A YAML document as a tree whose nodes remember their file and line. */
#pragma once

#include <stdbool.h>

#include "base/files.h"

enum { KG_DOCUMENT_MAX_DEPTH = 16, KG_DOCUMENT_MAX_ITEMS = 1024 /* in one list or mapping */ };

typedef enum { KG_NODE_TEXT, KG_NODE_LIST, KG_NODE_MAP } kg_node_kind;

typedef struct kg_node {
    kg_node_kind kind;
    const char *file;
    int line;
    const char *key;  /* in a mapping */
    const char *text; /* "" unless the kind is text */
    int count;
    struct kg_node *first, *next;
} kg_node;

kgen_status kg_document_parse(kg_arena *arena, const char *file, kg_bytes text, kg_node **root);

/* Keys match in any letter case. NULL if `map` is NULL or has no such key. */
const kg_node *kg_node_get(const kg_node *map, const char *key);

/* The same, but a missing key is an error. */
kgen_status kg_node_require(const kg_node *map, const char *key, const kg_node **child);

/* A NULL node passes, and so does an empty value where a list or mapping is expected. */
kgen_status kg_node_expect(const kg_node *node, kg_node_kind kind);

/* Expects a mapping with no keys but these, given as "a b c". */
kgen_status kg_node_expect_keys(const kg_node *map, const char *keys);

/* These leave the value alone when the node is NULL. */
kgen_status kg_node_text(const kg_node *node, const char **value);
kgen_status kg_node_flag(const kg_node *node, bool *value);
kgen_status kg_node_real(const kg_node *node, double *value);

/* A finite number, read the same in every locale. */
bool kg_parse_real(const char *text, double *value);
bool kg_parse_real_or_infinity(const char *text, double *value);

#define kg_node_blame(node, status) kg_blame(status, "%s:%d", (node)->file, (node)->line)
#define kg_node_fail(node, ...)                                                                    \
    (kg_set_message(__VA_ARGS__), kg_node_blame(node, KGEN_ERROR_INVALID))

#define KG_EACH(item, parent)                                                                      \
    for (const kg_node *(item) = (parent) ? (parent)->first : NULL; (item); (item) = (item)->next)
