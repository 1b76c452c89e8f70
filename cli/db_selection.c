#include "cli/db_selection.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/targets.h"
#include "db/tools/export.h"

typedef struct {
    const char *name, *values;
    bool is_known; /* some trial has the name */
} condition;

typedef struct {
    const cli_line *line;
    condition *conditions;
    json_t *trials;
    bool has_any; /* before the conditions */
} selection;

static bool is_value(const json_t *value, const char *word) {
    if (json_is_string(value))
        return strcasecmp(json_string_value(value), word) == 0;
    int64_t number;
    char *end;
    if (kg_parse_truth(word, &number))
        return number == json_integer_value(value);
    return strtoll(word, &end, 10) == json_integer_value(value) && end != word && !*end;
}

static bool is_among(const json_t *value, const char *list) {
    for (; *(list += strspn(list, ", ")); list += strcspn(list, ", ")) {
        char word[KG_MAX_NAME + 2];
        snprintf(word, sizeof word, "%.*s", (int)strcspn(list, ", "), list);
        if (is_value(value, word))
            return true;
    }
    return false;
}

static bool meets(const json_t *trial, condition *c) {
    static const char *const groups[] = {"args", "variant"};
    const char *name;
    json_t *value;
    for (int i = 0; i < KG_COUNT(groups); i++)
        json_object_foreach(json_object_get(trial, groups[i]), name, value) {
            if (strcasecmp(name, c->name) == 0) {
                c->is_known = true;
                return is_among(value, c->values);
            }
        }
    return false;
}

/* A compiler's log may be in another encoding, or cut inside a character. */
static json_t *parse_as_ascii(const char *json) {
    char *ascii = strdup(json);
    for (char *at = ascii; at && *at; at++)
        if (*at & 0x80)
            *at = '?';
    json_t *trial = json_loads(ascii, 0, NULL);
    free(ascii);
    return trial;
}

static kgen_status consider(void *context, const char *json) {
    selection *s = context;
    json_t *trial = json_loads(json, 0, NULL);
    if (!trial && !(trial = parse_as_ascii(json)))
        return kg_fail(KGEN_ERROR_DATABASE, "a trial cannot be read: %.200s", json);
    bool is_wanted = s->has_any = true;
    for (int i = 0; i < s->line->pair_count; i++)
        is_wanted &= meets(trial, &s->conditions[i]);
    int failed = is_wanted ? json_array_append(s->trials, trial) : 0;
    json_decref(trial);
    return failed ? kg_no_memory() : KGEN_OK;
}

static kgen_status read_conditions(selection *s) {
    const cli_line *line = s->line;
    KG_NEW(line->arena, s->conditions, line->pair_count);
    for (int i = 0; i < line->pair_count; i++) {
        size_t length = strcspn(line->pairs[i], "=");
        KG_KEEP(s->conditions[i].name, kg_arena_text(line->arena, line->pairs[i], length));
        s->conditions[i].values = line->pairs[i] + length + 1;
    }
    return KGEN_OK;
}

/* The template's folder need not be at hand: its name will do. */
static kgen_status name_template(const cli_line *line, const char **name) {
    kg_template *t;
    *name = line->names[0];
    kgen_status status = kg_template_load(*name, &t);
    if (status != KGEN_OK)
        return strchr(*name, '/') ? status : KGEN_OK;
    *name = kg_arena_format(line->arena, "%s", t->name);
    kg_template_free(t);
    return *name ? KGEN_OK : kg_no_memory();
}

static kgen_status explain_none(const selection *s, const char *database,
                                const kg_export_filter *filter) {
    for (int i = 0; i < s->line->pair_count; i++)
        if (s->has_any && !s->conditions[i].is_known)
            return kg_invalid("no trial of %s has an argument or param '%s'", filter->template_name,
                              s->conditions[i].name);
    return kg_invalid("%s has no such %s%s; `kgen db ls` shows what was tuned", database,
                      filter->only_comparable ? "measured " : "",
                      filter->only_winners ? "winners" : "trials");
}

kgen_status cli_select_trials(const cli_line *line, const char *database, bool only_comparable,
                              json_t *trials) {
    selection s = {line, .trials = trials};
    kg_export_filter filter = {NULL, line->arch, line->winners, only_comparable};
    const kg_target *known;
    if (line->arch && kg_target_find(line->arch, &known) == KGEN_OK)
        filter.arch = known->arch;
    if (line->name_count > 0)
        KG_TRY(name_template(line, &filter.template_name));
    KG_TRY(read_conditions(&s));

    kg_db *db;
    if (kg_db_open(database, KG_DB_READ, &db) != KGEN_OK)
        return KGEN_ERROR_INVALID;
    kgen_status status = kg_db_export(db, &filter, consider, &s);
    kg_db_close(db);
    KG_TRY(status);
    return json_array_size(trials) > 0 ? KGEN_OK : explain_none(&s, database, &filter);
}
