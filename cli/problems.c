#include "cli/problems.h"

#include <stdio.h>
#include <string.h>

#include "tuner/given.h"

typedef struct {
    const cli_line *line;
    const kg_template *t;
    const kg_target *target;
    const kg_shapes *defaults;
    cli_problems *problems;
} expansion;

static kgen_status too_many(void) {
    return kg_invalid("that is more than %d shapes", CLI_MAX_PROBLEMS);
}

static kgen_status add_problem(const expansion *e, const char *shape, const char *given) {
    const kg_template *t = e->t;
    cli_problems *all = e->problems;
    kg_settings problem;
    kg_settings_init(t, e->target, &problem);
    KG_TRY(kg_settings_parse(t, shape, kg_argument_slots(t), &problem));
    KG_TRY(kg_settings_parse(t, given, kg_argument_slots(t), &problem));
    KG_TRY(kg_problem_complete(t, &problem));
    KG_TRY(kg_settings_parse(t, e->line->variant, t->params, &problem));
    for (int i = 0; i < all->count; i++)
        if (memcmp(all->items[i].slots, problem.slots, sizeof problem.slots) == 0)
            return KGEN_OK;
    if (all->count == CLI_MAX_PROBLEMS)
        return too_many();
    all->items[all->count++] = problem;
    return KGEN_OK;
}

static kgen_status add_combination(const expansion *e, const char *given) {
    const kg_template *t = e->t;
    kg_settings alone = {0};
    KG_TRY(kg_settings_parse(t, given, kg_argument_slots(t), &alone));
    bool is_whole = true, has_a_dim = false;
    for (int slot = t->options.first; slot < t->dims.end; slot++) {
        is_whole &= alone.given[slot] || t->variables[slot].fallback;
        has_a_dim |= alone.given[slot] && slot >= t->dims.first;
    }
    if ((is_whole && has_a_dim) || e->defaults->count == 0)
        return add_problem(e, NULL, given);
    for (int i = 0; i < e->defaults->count; i++)
        KG_TRY(add_problem(e, e->defaults->items[i], given));
    return KGEN_OK;
}

static kgen_status expand(expansion *e, int pair, const char *given) {
    if (pair == e->line->pair_count)
        return ++e->problems->combinations > CLI_MAX_PROBLEMS ? too_many()
                                                              : add_combination(e, given);
    const char *word = e->line->pairs[pair], *value = strchr(word, '=') + 1, *longer;
    int key_length = (int)(value - word);
    if (strchr(value, '=')) { /* several pairs in one word */
        KG_KEEP(longer, kg_arena_format(e->line->arena, "%s %s", given, word));
        return expand(e, pair + 1, longer);
    }
    do {
        int length = (int)strcspn(value, ",;");
        KG_KEEP(longer, kg_arena_format(e->line->arena, "%s %.*s%.*s,", given, key_length, word,
                                        length, value));
        KG_TRY(expand(e, pair + 1, longer));
        value += length;
    } while (*value && *++value);
    return KGEN_OK;
}

kgen_status cli_expand_problems(const cli_line *line, const kg_template *t, const kg_target *target,
                                const kg_shapes *defaults, cli_problems *problems) {
    if (line->pair_count > KG_MAX_SLOTS)
        return kg_invalid("that is more than %d arguments", KG_MAX_SLOTS);
    KG_TRY(kg_given_shapes(line->arena, t, line->input, line->expected, &defaults));
    *problems = (cli_problems){0};
    KG_NEW(line->arena, problems->items, CLI_MAX_PROBLEMS);
    return expand(&(expansion){line, t, target, defaults, problems}, 0, "");
}

kgen_status cli_one_problem(const cli_line *line, const kg_template *t, const kg_target *target,
                            kg_settings *problem) {
    cli_problems problems;
    KG_TRY(cli_expand_problems(line, t, target, &(kg_shapes){0}, &problems));
    if (problems.combinations > 1)
        return kg_invalid("this command takes one value for each key");
    *problem = problems.items[0];
    return KGEN_OK;
}

const kg_shapes *cli_default_shapes(const kg_template *t, const kg_target *target) {
    bool wants_small = target->vendor == KG_VENDOR_CPU && t->check_shapes.count > 0;
    return wants_small || t->tune_shapes.count == 0 ? &t->check_shapes : &t->tune_shapes;
}

const char *cli_problem_text(const kg_template *t, const kg_settings *problem,
                             kg_settings_text *out) {
    kg_settings shown = *problem;
    for (int slot = t->options.first; slot < t->dims.end; slot++)
        shown.inactive[slot] |= !shown.given[slot];
    kg_settings_text options;
    size_t used = strlen(kg_settings_format(t, &shown, t->dims, KG_STYLE_PLAIN, out));
    if (*kg_settings_format(t, &shown, t->options, KG_STYLE_PLAIN, &options))
        stpcpy(stpcpy(out->text + used, used ? " " : ""), options.text);
    return out->text;
}
