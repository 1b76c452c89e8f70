#include "cli/problems.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/problem_set.h"
#include "cli/workload.h"
#include "tuner/given.h"

/* A problem is a combination of the command line's values, joined with a default shape or with a
 * row of the workload. */
typedef struct {
    const cli_line *line;
    const kg_template *t;
    const kg_target *target;
    const kg_settings *combinations[CLI_MAX_COMBINATIONS];
    int combination_count;
    int unwanted_rows;
    cli_problem_set set;
} expansion;

static kgen_status add_combination(expansion *e, const char *given) {
    if (e->combination_count == CLI_MAX_COMBINATIONS)
        return kg_invalid("that is more than %d shapes; list them in a --workload file",
                          CLI_MAX_COMBINATIONS);
    kg_settings *combination;
    KG_NEW(e->line->arena, combination, 1);
    e->combinations[e->combination_count++] = combination;
    cli_arguments_clear(combination);
    return kg_settings_parse(e->t, given, kg_argument_slots(e->t), combination);
}

static kgen_status list_combinations(expansion *e, int pair, const char *given) {
    if (pair == e->line->pair_count)
        return add_combination(e, given);
    const char *word = e->line->pairs[pair], *value = strchr(word, '=') + 1, *longer;
    int key_length = (int)(value - word);
    if (strchr(value, '=')) { /* several pairs in one word */
        KG_KEEP(longer, kg_arena_format(e->line->arena, "%s %s", given, word));
        return list_combinations(e, pair + 1, longer);
    }
    do {
        int length = (int)strcspn(value, ",;");
        KG_KEEP(longer, kg_arena_format(e->line->arena, "%s %.*s%.*s,", given, key_length, word,
                                        length, value));
        KG_TRY(list_combinations(e, pair + 1, longer));
        value += length;
    } while (*value && *++value);
    return KGEN_OK;
}

static void lay_over(const kg_template *t, const kg_settings *given, kg_settings *problem) {
    for (int slot = t->options.first; slot < t->dims.end; slot++) {
        problem->given[slot] |= given->given[slot];
        if (given->given[slot])
            problem->slots[slot] = given->slots[slot];
    }
    for (int i = 0; i < t->scalar_count; i++)
        if (!isnan(given->scalars[i]))
            problem->scalars[i] = given->scalars[i];
}

static kgen_status add_shape(expansion *e, const char *shape, const kg_settings *combination) {
    kg_settings problem;
    kg_settings_init(e->t, e->target, &problem);
    KG_TRY(kg_settings_parse(e->t, shape, kg_argument_slots(e->t), &problem));
    lay_over(e->t, combination, &problem);
    KG_TRY(kg_problem_complete(e->t, &problem));
    return cli_problem_set_add(&e->set, &problem, 0);
}

/* Leaves out those that are legal but for the given values, like one of another kind. */
static kgen_status add_suitable_shapes(expansion *e, const kg_shapes *defaults,
                                       const kg_settings *combination) {
    int unsuitable = 0;
    for (int i = 0; i < defaults->count; i++) {
        kg_settings alone;
        bool is_legal = kg_problem_parse(e->t, e->target, defaults->items[i], &alone) == KGEN_OK;
        kgen_status status = add_shape(e, defaults->items[i], combination);
        if (status != KGEN_ERROR_INVALID || !is_legal || ++unsuitable == defaults->count)
            KG_TRY(status);
    }
    if (unsuitable > 0)
        fprintf(stderr, "%s: default shapes that do not suit the command's values: %d skipped\n",
                e->t->name, unsuitable);
    return KGEN_OK;
}

static kgen_status add_defaults(expansion *e, const kg_shapes *defaults,
                                const kg_settings *combination) {
    const kg_template *t = e->t;
    bool is_whole = true, has_a_dim = false;
    for (int slot = t->options.first; slot < t->dims.end; slot++) {
        is_whole &= combination->given[slot] || t->variables[slot].fallback;
        has_a_dim |= combination->given[slot] && slot >= t->dims.first;
    }
    if ((is_whole && has_a_dim) || defaults->count == 0)
        return add_shape(e, NULL, combination);
    return add_suitable_shapes(e, defaults, combination);
}

static bool agree(const kg_template *t, const kg_settings *a, const kg_settings *b) {
    for (int slot = t->options.first; slot < t->dims.end; slot++)
        if (a->given[slot] && b->given[slot] && a->slots[slot] != b->slots[slot])
            return false;
    for (int i = 0; i < t->scalar_count; i++)
        if (islessgreater(a->scalars[i], b->scalars[i]))
            return false;
    return true;
}

static kgen_status complete_row(const kg_template *t, kg_settings *problem) {
    for (int slot = t->options.first; slot < t->dims.end; slot++) {
        const kg_variable *v = &t->variables[slot];
        if (!problem->given[slot] && !v->fallback && !v->when)
            return kg_invalid("%s needs a value for '%s', in a column or as %s=VALUE in the "
                              "command",
                              t->name, v->name, v->name);
    }
    return kg_problem_complete(t, problem);
}

static kgen_status add_row(const kg_settings *row, uint64_t count, void *context) {
    expansion *e = context;
    bool is_wanted = false;
    for (int i = 0; i < e->combination_count; i++) {
        if (!agree(e->t, row, e->combinations[i]))
            continue;
        is_wanted = true;
        kg_settings problem;
        kg_settings_init(e->t, e->target, &problem);
        lay_over(e->t, row, &problem);
        lay_over(e->t, e->combinations[i], &problem);
        KG_TRY(complete_row(e->t, &problem));
        KG_TRY(cli_problem_set_add(&e->set, &problem, count));
    }
    e->unwanted_rows += !is_wanted;
    return KGEN_OK;
}

static kgen_status add_workload(expansion *e) {
    const char *path = e->line->workload, *name = e->t->name;
    KG_TRY(cli_workload_read(path, e->t, add_row, e));
    if (e->set.count == 0 && e->unwanted_rows > 0)
        return kg_invalid("no row of %s agrees with the command's values; they choose among the "
                          "rows, and never replace a cell",
                          path);
    if (e->set.count == 0)
        return kg_invalid("%s has no shape of %s", path, name);
    if (e->unwanted_rows > 0)
        fprintf(stderr, "%s: rows that differ from the command's values: %d skipped\n", path,
                e->unwanted_rows);
    fprintf(stderr, "%s: %d shape%s of %s\n", path, e->set.count, e->set.count == 1 ? "" : "s",
            name);
    return KGEN_OK;
}

static kgen_status expand(expansion *e, const kg_shapes *defaults, cli_problems *problems) {
    KG_TRY(list_combinations(e, 0, ""));
    if (e->line->workload)
        KG_TRY(add_workload(e));
    for (int i = 0; !e->line->workload && i < e->combination_count; i++)
        KG_TRY(add_defaults(e, defaults, e->combinations[i]));

    *problems = (cli_problems){.count = e->set.count, .combinations = e->combination_count};
    if (problems->count > CLI_MAX_PROBLEMS) {
        problems->count = CLI_MAX_PROBLEMS;
        fprintf(stderr, "Only the %d most frequent of %d shapes are taken.\n", CLI_MAX_PROBLEMS,
                e->set.count);
    }
    KG_NEW(e->line->arena, problems->items, problems->count);
    KG_TRY(cli_problem_set_list(&e->set, e->target, problems->items, problems->count));
    for (int i = 0; i < problems->count; i++)
        KG_TRY(kg_settings_parse(e->t, e->line->variant, e->t->params, &problems->items[i]));
    return KGEN_OK;
}

kgen_status cli_expand_problems(const cli_line *line, const kg_template *t, const kg_target *target,
                                const kg_shapes *defaults, cli_problems *problems) {
    if (line->pair_count > KG_MAX_SLOTS)
        return kg_invalid("that is more than %d arguments", KG_MAX_SLOTS);
    KG_TRY(kg_given_shapes(line->arena, t, line->input, line->expected, &defaults));
    expansion e = {line, t, target, .set = {.t = t}};
    kgen_status status = expand(&e, defaults, problems);
    cli_problem_set_free(&e.set);
    return status;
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
