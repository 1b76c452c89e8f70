/* Parses an expression, and evaluates it at the edges of 64 bits. */
#include <string.h>

#include "tests/fuzz/harness.h"

enum { NUMBERS = 3, WORD_SLOT = NUMBERS, WORDS = KG_DTYPE_COUNT + 2 };

typedef struct {
    kg_arena arena;
    const kg_expr *earlier;
} scope;

/* a, b and c are numbers, w and f32 are words, and x is the line before, as under `let`. */
static const kg_expr *look_up(void *context, const char *name, size_t length) {
    scope *s = context;
    if (length == 3 && memcmp(name, "f32", 3) == 0)
        return kg_expr_constant(&s->arena, 0, true);
    if (length == 1 && *name >= 'a' && *name < 'a' + NUMBERS)
        return kg_expr_variable(&s->arena, *name - 'a', false);
    if (length == 1 && *name == 'w')
        return kg_expr_variable(&s->arena, WORD_SLOT, true);
    return length == 1 && *name == 'x' ? s->earlier : NULL;
}

static void evaluate(const kg_expr *expr) {
    static const int64_t edges[] = {0, -1, 1, 63, INT64_MAX, INT64_MIN};
    for (int i = 0; i < KG_COUNT(edges) * KG_COUNT(edges); i++) {
        int64_t slots[] = {edges[i % KG_COUNT(edges)], edges[i / KG_COUNT(edges)], i, i % WORDS};
        int64_t value, again;
        if (!accepted(kg_expr_eval(expr, slots, &value)))
            continue;
        require(!expr->is_word || (value >= 0 && value < WORDS));
        for (int slot = expr->last_slot + 1; slot < KG_COUNT(slots); slot++)
            slots[slot] = 1;
        require(kg_expr_eval(expr, slots, &again) == KGEN_OK && again == value);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    scope s = {0};
    char *text = kg_arena_text(&s.arena, (const char *)data, size);
    for (const char *line; (line = strsep(&text, "\n"));) {
        const kg_expr *expr;
        if (!accepted(kg_expr_parse(&s.arena, line, look_up, &s, &expr)))
            break;
        require(expr->depth <= KG_EXPR_MAX_DEPTH && expr->nodes <= KG_EXPR_MAX_NODES);
        s.earlier = expr;
    }
    if (s.earlier)
        evaluate(s.earlier);
    kg_arena_free(&s.arena);
    return 0;
}
