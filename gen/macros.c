#include "gen/macros.h"

#include <string.h>
#include <strings.h>

#include "gen/tokens.h"
#include "gen/words.h"

enum { MAX_ALIASES = 64 };

typedef struct {
    const kg_template *t;
    const bool *files;
    kg_macro *macros;
} checker;

static kg_macro *macro_named(const checker *c, kg_token token) {
    kg_macro *macro =
        isupper((unsigned char)*token.start) || *token.start == '_' ? c->macros : NULL;
    while (macro && !kg_token_is(token, macro->name.text))
        macro = macro->next;
    return macro;
}

static kgen_status blame(const checker *c, int file, kg_token token, kgen_status status) {
    const kg_file *source = &c->t->sources[file].file;
    int line = 1;
    for (const char *at = source->text.data; at < token.start; at++)
        line += *at == '\n';
    return kg_blame(status, "%s/%s:%d", c->t->folder, source->name, line);
}

static bool starts_condition(kg_token token) {
    return kg_starts_directive(token, "if") || kg_starts_directive(token, "elif");
}

static kg_token skip_brackets(kg_token token) {
    while (kg_token_is(token, "(") || kg_token_is(token, ")"))
        token = kg_next_token(token);
    return token;
}

static bool is_same(kg_token a, kg_token b) {
    return a.end - a.start == b.end - b.start &&
           memcmp(a.start, b.start, (size_t)(a.end - a.start)) == 0;
}

/* What a #define or an #undef is of. */
static kg_token subject_of(kg_token hash) {
    return kg_next_token(kg_next_token(hash));
}

/* ---- Template parameters ---- */

/* How deep in the angle brackets of `template <...>` the text after `token` is. */
static int list_depth(int depth, kg_token last, kg_token token) {
    if (kg_token_is(token, "<"))
        return depth + (depth > 0 || kg_token_is(last, "template"));
    if (kg_token_is(token, ">"))
        return depth - (depth > 0);
    return strchr("{;", *token.start) ? 0 : depth;
}

/* In `template <...>`, a parameter's name follows its type, and a default's follows a sign. A wrong
 * guess does no harm: a constant serves as well as a macro, and a macro there does not compile. */
static void find_shadowed(const checker *c, const char *text) {
    int depth = 0;
    kg_token token = kg_first_token(text);
    for (kg_token last = token; *token.start; last = token, token = kg_next_token(token)) {
        depth = list_depth(depth, last, token);
        kg_macro *macro = depth > 0 ? macro_named(c, token) : NULL;
        if (macro && kg_is_name_char(*last.start))
            macro->is_shadowed = true;
    }
}

/* A variable or alias of the source's own would hide a constant, where a macro would not compile.
 */
static kgen_status check_declarations(const checker *c, int file) {
    int depth = 0;
    kg_token token = kg_first_token(c->t->sources[file].file.text.data);
    for (kg_token last = token; *token.start; last = token, token = kg_next_token(token)) {
        depth = list_depth(depth, last, token);
        const kg_macro *macro = depth == 0 ? macro_named(c, token) : NULL;
        if (!macro || !macro->is_shadowed)
            continue;
        const char *after = kg_next_token(token).start;
        bool follows_type = kg_is_name_char(*last.start) && !kg_token_is(last, "return") &&
                            !kg_token_is(last, "const") && !token.directive;
        if ((*after == '=' && after[1] != '=') || (follows_type && strchr(";,)", *after)))
            return blame(c, file, token,
                         kg_invalid("this hides the manifest's %s; rename it", macro->name.text));
    }
    return KGEN_OK;
}

/* A shadowed name, and the source's macros that expand to it. */
typedef struct {
    kg_token names[MAX_ALIASES];
    int count;
} aliases;

static bool add_alias(aliases *a, kg_token name) {
    for (int i = 0; i < a->count; i++)
        if (is_same(a->names[i], name))
            return true;
    if (a->count == MAX_ALIASES)
        return false;
    a->names[a->count++] = name;
    return true;
}

/* The first token by which an #if could read the name, or the end. */
static kg_token find_condition(const char *text, kg_token name, aliases *a) {
    kg_token token = kg_first_token(text);
    for (kg_token hash = token; *token.start; token = kg_next_token(token)) {
        hash = token.directive == hash.start ? hash : token;
        if (!token.directive || !is_same(token, name))
            continue;
        if (starts_condition(hash) ||
            (kg_starts_directive(hash, "define") && !add_alias(a, subject_of(hash))))
            break;
    }
    return token;
}

/* The preprocessor would take a constant for 0. */
static kgen_status check_shadowed(const checker *c, const char *name) {
    aliases a = {0};
    a.names[a.count++] = kg_first_token(name);
    for (int i = 0; i < a.count; i++)
        for (int file = 0; file < c->t->source_count; file++) {
            const char *text = c->files[file] ? c->t->sources[file].file.text.data : "";
            kg_token use = find_condition(text, a.names[i], &a);
            if (*use.start)
                return blame(c, file, use,
                             kg_invalid("the preprocessor cannot see the manifest's %s, since a "
                                        "template parameter has that name; rename one of them",
                                        name));
        }
    return KGEN_OK;
}

/* ---- Directives ---- */

/* X, if the directive is just `#ifndef X` or `#if !defined(X)`. Otherwise an empty token. */
static kg_token guard_of(kg_token hash) {
    kg_token word = kg_next_token(hash), name = kg_next_token(word);
    if (kg_token_is(word, "if") && kg_token_is(name, "!") &&
        kg_token_is(kg_next_token(name), "defined"))
        name = skip_brackets(kg_next_token(kg_next_token(name)));
    else if (!kg_token_is(word, "ifndef"))
        return kg_first_token("");
    return skip_brackets(kg_next_token(name)).directive == hash.start ? kg_first_token("") : name;
}

/* Whether what the directive guards is plainly for builds without kgen: host code, a macro's
 * default, or the complaint that it has none. */
static bool is_not_for_kgen(const checker *c, kg_token hash) {
    kg_token name = guard_of(hash), next = skip_brackets(kg_next_token(name));
    if (kg_token_is(name, "KGEN_WAVE"))
        return true;
    const kg_macro *macro = macro_named(c, name);
    return macro && (macro->kind == KG_MACRO_NONZERO || macro->kind == KG_MACRO_TYPE ||
                     kg_starts_directive(next, "error") ||
                     (kg_starts_directive(next, "define") && is_same(name, subject_of(next))));
}

/* To the #else, #elif or #endif that belongs to this #if. */
static kg_token skip_branch(kg_token token) {
    for (int depth = 0; *token.start; token = kg_next_token(token)) {
        depth += kg_starts_directive(token, "if") - kg_starts_directive(token, "endif");
        if (depth == 0 || (depth == 1 && kg_starts_directive(token, "el")))
            break;
    }
    return token;
}

static bool is_word(const checker *c, kg_token token) {
    const kg_macro *macro = macro_named(c, token);
    return macro && macro->kind == KG_MACRO_WORD;
}

/* The right side, if `token` starts a comparison of two words. Otherwise `token`. */
static kg_token end_of_comparison(const checker *c, kg_token token) {
    kg_token sign = skip_brackets(kg_next_token(token));
    kg_token right = skip_brackets(kg_next_token(kg_next_token(sign)));
    bool compares = strncmp(sign.start, "==", 2) == 0 || strncmp(sign.start, "!=", 2) == 0;
    return compares && is_word(c, token) && is_word(c, right) ? right : token;
}

static bool is_defined_by_source(const checker *c, kg_token name) {
    for (int file = 0; file < c->t->source_count; file++)
        for (kg_token token = kg_first_token(c->t->sources[file].file.text.data); *token.start;
             token = kg_next_token(token))
            if (kg_starts_directive(token, "define") && is_same(subject_of(token), name))
                return true;
    return false;
}

static kgen_status check_is_no_dim(const checker *c, kg_token token) {
    size_t length = (size_t)(token.end - token.start);
    for (int slot = c->t->dims.first; slot < c->t->dims.end; slot++) {
        const char *name = c->t->variables[slot].name;
        if (strlen(name) == length && strncasecmp(name, token.start, length) == 0 &&
            !is_defined_by_source(c, token))
            return kg_invalid("%.*s is no macro, so #if would take it for 0; the dim %s is known "
                              "only at launch, unless it is made an option",
                              (int)length, token.start, name);
    }
    return KGEN_OK;
}

/* `before` is the last token of the condition that is no bracket. */
static kgen_status check_in_condition(const checker *c, kg_token before, kg_token token) {
    bool asks_if_defined = kg_token_is(before, "defined") || kg_token_is(before, "ifdef") ||
                           kg_token_is(before, "ifndef") || kg_token_is(before, "elifdef") ||
                           kg_token_is(before, "elifndef");
    const kg_macro *macro = macro_named(c, token);
    if (!macro)
        return asks_if_defined ? KGEN_OK : check_is_no_dim(c, token);
    const char *name = macro->name.text;
    if (macro->kind == KG_MACRO_WORD)
        return kg_invalid("the manifest always defines %s, as kgen's number for a word; compare "
                          "two such macros, as in #if DTYPE == DTYPE_F16",
                          name);
    if (macro->kind == KG_MACRO_NUMBER && asks_if_defined)
        return kg_invalid("the manifest defines %s even when it is 0; test its value, as in #if %s",
                          name, name);
    if (macro->kind == KG_MACRO_TYPE && !asks_if_defined)
        return kg_invalid("%s is a type, which #if cannot read; compare words, as in "
                          "#if DTYPE == DTYPE_F16",
                          name);
    return KGEN_OK;
}

static kgen_status check_directive(const checker *c, kg_token hash) {
    kg_token before = kg_next_token(hash), token = kg_next_token(before);
    const kg_macro *macro = macro_named(c, token);
    if (macro && kg_starts_directive(hash, "define"))
        return kg_invalid("this hides the manifest's %s; put #ifndef %s around it",
                          macro->name.text, macro->name.text);
    if (macro && kg_starts_directive(hash, "undef"))
        return kg_invalid("this drops the manifest's %s; remove it", macro->name.text);
    if (!starts_condition(hash))
        return KGEN_OK;
    for (token = skip_brackets(token); token.directive == hash.start;
         token = skip_brackets(kg_next_token(before))) {
        kg_token end = end_of_comparison(c, token);
        if (end.start == token.start || kg_token_is(before, "defined"))
            KG_TRY(check_in_condition(c, before, token));
        before = end;
    }
    return KGEN_OK;
}

static kgen_status check_directives(const checker *c, int file) {
    kg_token token = kg_first_token(c->t->sources[file].file.text.data);
    for (; *token.start; token = kg_next_token(token)) {
        if (token.start != token.directive)
            continue;
        if (is_not_for_kgen(c, token))
            token = skip_branch(token);
        kgen_status status = check_directive(c, token);
        if (status != KGEN_OK)
            return blame(c, file, token, status);
    }
    return KGEN_OK;
}

kgen_status kg_macros_check(const kg_template *t, const bool files[KG_MAX_FILES],
                            kg_macro *macros) {
    const checker c = {t, files, macros};
    for (int file = 0; file < t->source_count; file++)
        if (files[file]) {
            KG_TRY(check_directives(&c, file));
            find_shadowed(&c, t->sources[file].file.text.data);
        }
    bool has_shadowed = false;
    for (const kg_macro *macro = macros; macro; macro = macro->next)
        if (macro->is_shadowed) {
            has_shadowed = true;
            KG_TRY(check_shadowed(&c, macro->name.text));
        }
    for (int file = 0; has_shadowed && file < t->source_count; file++)
        if (files[file])
            KG_TRY(check_declarations(&c, file));
    return KGEN_OK;
}
