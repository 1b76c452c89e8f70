#include "gen/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "gen/geometry.h"
#include "gen/scalar.h"

#define BLANKS " \t\r\n"
#define SEPARATORS BLANKS ",;"

typedef struct {
    char text[KG_MAX_NAME + 1];
} token;

static token value_token(const kg_template *t, const kg_variable *v, int64_t value) {
    token out;
    if (v->is_word)
        snprintf(out.text, sizeof out.text, "%s", t->words[value]);
    else
        snprintf(out.text, sizeof out.text, "%" PRId64, value);
    return out;
}

static void append_word(char *text, size_t size, const char *word) {
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", used ? " " : "", word);
}

void kg_values_describe(const kg_template *t, const kg_variable *v, char *text, size_t size) {
    *text = '\0';
    if (v->values)
        for (int i = 0; i < v->value_count; i++)
            append_word(text, size, value_token(t, v, v->values[i]).text);
    else if (v->max == INT64_MAX)
        snprintf(text, size, "%" PRId64 " or more", v->min);
    else
        snprintf(text, size, "%" PRId64 " to %" PRId64, v->min, v->max);
}

static kgen_status refuse_value(const kg_template *t, const kg_variable *v, const char *value) {
    char allowed[512];
    kg_values_describe(t, v, allowed, sizeof allowed);
    return kg_invalid("%s=%s is not allowed; %s is %s%s", v->name, value, v->name,
                      v->values ? "one of: " : "a whole number, ", allowed);
}

int kg_value_index(const kg_variable *v, int64_t value) {
    int index = v->value_count - 1;
    while (index >= 0 && v->values[index] != value)
        index--;
    return index;
}

kgen_status kg_value_check(const kg_template *t, const kg_variable *v, int64_t value) {
    if (v->values ? kg_value_index(v, value) >= 0 : value >= v->min && value <= v->max)
        return KGEN_OK;
    return refuse_value(t, v, value_token(t, v, value).text);
}

void kg_settings_init(const kg_template *t, const kg_target *target, kg_settings *s) {
    *s = (kg_settings){.slots = {
                           [KG_SLOT_VENDOR] = KG_FIRST_VENDOR_WORD + (int)target->vendor,
                           [KG_SLOT_SM] = target->sm,
                           [KG_SLOT_GFX] = target->gfx,
                           [KG_SLOT_WAVE] = target->wave,
                           [KG_SLOT_MULTIPROCESSORS] = target->multiprocessors,
                           [KG_SLOT_MAX_SHARED] = target->shared_per_block,
                           [KG_SLOT_MAX_CLUSTER] = target->max_cluster,
                           [KG_SLOT_REGISTERS] = target->registers,
                       }};
    for (int i = 0; i < t->scalar_count; i++)
        s->scalars[i] = t->scalars[i].fallback;
}

bool kg_parse_truth(const char *text, int64_t *value) {
    *value = strcasecmp(text, "true") == 0;
    return *value || strcasecmp(text, "false") == 0;
}

int kg_find_scalar(const kg_template *t, const char *name) {
    int index = t->scalar_count - 1;
    while (index >= 0 && strcasecmp(t->scalars[index].name, name) != 0)
        index--;
    return index;
}

static kgen_status parse_value(const kg_template *t, const kg_variable *v, const char *text,
                               int64_t *value) {
    if (v->is_word) {
        for (int i = 0; i < v->value_count; i++) {
            *value = v->values[i];
            if (strcasecmp(t->words[*value], text) == 0)
                return KGEN_OK;
        }
        return refuse_value(t, v, text);
    }
    if (v->values && kg_parse_truth(text, value))
        return kg_value_check(t, v, *value);
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end == text || *end || errno ? refuse_value(t, v, text) : kg_value_check(t, v, *value);
}

static kgen_status see_once(bool *seen, const char *name) {
    if (*seen)
        return kg_invalid("'%s' is given twice", name);
    *seen = true;
    return KGEN_OK;
}

static kgen_status refuse_name(const kg_template *t, const char *name, kg_slots slots,
                               bool with_scalars) {
    char names[512] = "";
    for (int slot = slots.first; slot < slots.end; slot++)
        append_word(names, sizeof names, t->variables[slot].name);
    for (int i = 0; with_scalars && i < t->scalar_count; i++)
        append_word(names, sizeof names, t->scalars[i].name);
    return kg_invalid("%s takes no '%s' here; it takes: %s", t->name, name,
                      *names ? names : "nothing");
}

/* `seen` has the slots, then the scalars. */
static kgen_status assign(const kg_template *t, const char *name, const char *value, kg_slots slots,
                          bool *seen, kg_settings *s) {
    for (int slot = slots.first; slot < slots.end; slot++) {
        const kg_variable *v = &t->variables[slot];
        if (strcasecmp(v->name, name) != 0)
            continue;
        KG_TRY(see_once(&seen[slot], v->name));
        s->given[slot] = true;
        return parse_value(t, v, value, &s->slots[slot]);
    }
    bool with_scalars = slots.first == t->options.first && slots.end == t->dims.end;
    int index = with_scalars ? kg_find_scalar(t, name) : -1;
    if (index < 0)
        return refuse_name(t, name, slots, with_scalars);
    KG_TRY(see_once(&seen[KG_MAX_SLOTS + index], t->scalars[index].name));
    return kg_scalar_parse(&t->scalars[index], value, &s->scalars[index]);
}

static kgen_status take_token(const char **at, token *out) {
    size_t length = strcspn(*at, SEPARATORS "=");
    if (length > KG_MAX_NAME)
        return kg_invalid("'%.20s...' is longer than %d characters", *at, KG_MAX_NAME);
    snprintf(out->text, sizeof out->text, "%.*s", (int)length, *at);
    *at += length + strspn(*at + length, BLANKS);
    return KGEN_OK;
}

kgen_status kg_settings_parse(const kg_template *t, const char *text, kg_slots slots,
                              kg_settings *s) {
    bool seen[KG_MAX_SLOTS + KG_MAX_SCALARS] = {false};
    while (text && *(text += strspn(text, SEPARATORS))) {
        token name, value;
        KG_TRY(take_token(&text, &name));
        if (*text != '=')
            return kg_invalid("expected name=value, not '%s'", name.text);
        text += 1 + strspn(text + 1, BLANKS);
        KG_TRY(take_token(&text, &value));
        KG_TRY(assign(t, name.text, value.text, slots, seen, s));
    }
    return KGEN_OK;
}

kgen_status kg_settings_set(const kg_template *t, const char *name, const char *value,
                            kg_settings *s) {
    bool seen[KG_MAX_SLOTS + KG_MAX_SCALARS] = {false};
    return assign(t, name, value, kg_argument_slots(t), seen, s);
}

/* An inactive param is pinned to its first value, which a caller may spell out. An inactive option
 * is pinned to its default, and to give it at all is a mistake. */
static kgen_status pin_inactive(const kg_template *t, int slot, kg_settings *s) {
    const kg_variable *v = &t->variables[slot];
    int64_t pinned;
    KG_TRY(kg_expr_eval_or(slot < t->params.first ? v->fallback : NULL, s->slots, v->values[0],
                           &pinned));
    if (s->given[slot] && (s->slots[slot] != pinned || slot < t->params.first))
        return kg_invalid("'%s' applies only when %s", v->name, v->when->text);
    s->slots[slot] = pinned;
    return KGEN_OK;
}

kgen_status kg_settings_complete(const kg_template *t, kg_slots slots, kg_settings *s) {
    for (int slot = slots.first; slot < slots.end; slot++) {
        const kg_variable *v = &t->variables[slot];
        int64_t active;
        KG_TRY(kg_expr_eval_or(v->when, s->slots, true, &active));
        s->inactive[slot] = !active;
        if (!active)
            KG_TRY(pin_inactive(t, slot, s));
        else if (!s->given[slot] && !v->fallback)
            return kg_invalid("%s needs a value for '%s'", t->name, v->name);
        else if (!s->given[slot])
            KG_TRY(kg_expr_eval(v->fallback, s->slots, &s->slots[slot]));
        KG_TRY(kg_value_check(t, v, s->slots[slot]));
    }
    return KGEN_OK;
}

kgen_status kg_settings_complete_scalars(const kg_template *t, kg_settings *s) {
    for (int i = 0; i < t->scalar_count; i++) {
        if (isnan(s->scalars[i]))
            KG_TRY(kg_scalar_default(&t->scalars[i], s->slots, &s->scalars[i]));
        KG_TRY(kg_scalar_check(&t->scalars[i], s->scalars[i]));
    }
    return KGEN_OK;
}

const char *kg_settings_format(const kg_template *t, const kg_settings *s, kg_slots slots,
                               kg_style style, kg_settings_text *out) {
    bool json = style == KG_STYLE_JSON;
    char *start = stpcpy(out->text, json ? "{" : ""), *at = start;
    for (int slot = slots.first; slot < slots.end; slot++) {
        const kg_variable *v = &t->variables[slot];
        if (s->inactive[slot])
            continue;
        if (at != start)
            *at++ = json ? ',' : ' ';
        const char *format = !json ? "%s=%s" : v->is_word ? "\"%s\":\"%s\"" : "\"%s\":%s";
        at += sprintf(at, format, v->name, value_token(t, v, s->slots[slot]).text);
    }
    stpcpy(at, json ? "}" : "");
    return out->text;
}

static kgen_status check_rules(const kg_template *t, const kg_settings *s, bool on_params) {
    for (const kg_rule *rule = t->rules; rule < t->rules + t->rule_count; rule++) {
        if (rule->is_preference || (rule->holds->last_slot >= t->params.first) != on_params)
            continue;
        int64_t holds;
        KG_TRY(kg_expr_eval(rule->holds, s->slots, &holds));
        if (!holds)
            return rule->message ? kg_invalid("%s", rule->message)
                                 : kg_invalid("%s requires %s", t->name, rule->holds->text);
    }
    return KGEN_OK;
}

static kgen_status check_unused_scalars(const kg_template *t, const kg_settings *s) {
    for (int i = 0; i < t->scalar_count; i++) {
        int64_t is_used;
        double fallback;
        KG_TRY(kg_expr_eval_or(t->scalars[i].when, s->slots, true, &is_used));
        if (is_used || isnan(s->scalars[i]))
            continue;
        KG_TRY(kg_scalar_default(&t->scalars[i], s->slots, &fallback));
        KG_TRY(kg_scalar_check_unused(&t->scalars[i], s->scalars[i], fallback));
    }
    return KGEN_OK;
}

kgen_status kg_problem_complete(const kg_template *t, kg_settings *s) {
    KG_TRY(kg_settings_complete(t, kg_argument_slots(t), s));
    KG_TRY(check_unused_scalars(t, s));
    KG_TRY(check_rules(t, s, false));
    for (int i = 0; i < t->tensor_count; i++) {
        kg_layout layout;
        KG_TRY(kg_tensor_layout(&t->tensors[i], s->slots, &layout));
    }
    return KGEN_OK;
}

kgen_status kg_problem_parse(const kg_template *t, const kg_target *target, const char *text,
                             kg_settings *problem) {
    kg_settings_init(t, target, problem);
    KG_TRY(kg_settings_parse(t, text, kg_argument_slots(t), problem));
    return kg_problem_complete(t, problem);
}

kgen_status kg_variant_complete(const kg_template *t, const kg_target *target, kg_settings *s) {
    KG_TRY(kg_settings_complete(t, t->params, s));
    KG_TRY(check_rules(t, s, true));
    kg_schedule schedule;
    KG_TRY(kg_schedule_stages(t, &t->stages, target, s->slots, &schedule));
    return schedule.count > 0 ? KGEN_OK : kg_invalid("no stage of %s applies", t->name);
}

kgen_status kg_variant_parse(const kg_template *t, const kg_target *target,
                             const kg_settings *problem, const char *text, kg_settings *variant) {
    *variant = *problem;
    for (int slot = t->params.first; slot < t->params.end; slot++)
        variant->given[slot] = false;
    KG_TRY(kg_settings_parse(t, text, t->params, variant));
    return kg_variant_complete(t, target, variant);
}

bool kg_variant_is_preferred(const kg_template *t, const kg_settings *variant) {
    for (const kg_rule *rule = t->rules; rule < t->rules + t->rule_count; rule++) {
        int64_t holds;
        if (rule->is_preference &&
            (kg_expr_eval(rule->holds, variant->slots, &holds) != KGEN_OK || !holds))
            return false;
    }
    return true;
}
