/* C-like expressions over 64-bit integers and words (such as bf16). Overflow and division by zero
 * are errors. A word can only be compared for equality or chosen by `?:`. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "gen/dtype.h"

enum {
    KG_EXPR_MAX_DEPTH = 64,
    KG_EXPR_MAX_NODES = 4096 /* with every named expression written out */
};

typedef struct kg_expr {
    int op;
    int64_t value; /* a constant, or a variable's slot */
    const struct kg_expr *operands[3];
    bool is_word;  /* its value is an index into the template's words, where dtypes come first */
    int last_slot; /* the highest slot that it reads, or -1 */
    int depth;
    int nodes;
    const char *text; /* as written; set on whole expressions only */
} kg_expr;

/* Gives the meaning of a name, or NULL. */
typedef const kg_expr *kg_expr_lookup(void *scope, const char *name, size_t length);

/* These give NULL when memory runs out. */
const kg_expr *kg_expr_constant(kg_arena *arena, int64_t value, bool is_word);
const kg_expr *kg_expr_variable(kg_arena *arena, int slot, bool is_word);

kgen_status kg_expr_parse(kg_arena *arena, const char *text, kg_expr_lookup *lookup, void *scope,
                          const kg_expr **expr);

kgen_status kg_expr_eval(const kg_expr *expr, const int64_t *slots, int64_t *value);

/* The same, with `absent` as the value of a NULL expression. */
kgen_status kg_expr_eval_or(const kg_expr *expr, const int64_t *slots, int64_t absent,
                            int64_t *value);
