#include "gen/unit.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gen/sources.h"

typedef struct {
    FILE *out;
    char *written; /* up to the last flush */
    const kg_template *t;
    const int64_t *slots;
    bool in_prelude[KG_MAX_FILES], in_stage[KG_MAX_FILES];
} writer;

typedef struct {
    char text[2 * KG_MAX_NAME + 2];
} macro_name;

static macro_name upper_name(const char *name, const char *suffix) {
    macro_name macro;
    snprintf(macro.text, sizeof macro.text, "%s%s%s", name, *suffix ? "_" : "", suffix);
    for (char *c = macro.text; *c; c++)
        if (*c >= 'a' && *c <= 'z')
            *c = (char)(*c - 'a' + 'A');
    return macro;
}

static bool is_name_char(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* Only macros that a stage's text names are defined. So a param that a stage does not use cannot
 * change its hash, and variants that differ only there share a binary. */
static bool is_mentioned(const writer *w, macro_name macro) {
    const char *name = macro.text;
    size_t length = strlen(name);
    for (int i = 0; i < w->t->source_count; i++) {
        if (!w->in_stage[i] || w->in_prelude[i])
            continue;
        const char *text = w->t->sources[i].file.text.data;
        for (const char *at = text; (at = strstr(at, name)); at += length)
            if ((at == text || !is_name_char(at[-1])) && !is_name_char(at[length]))
                return true;
    }
    return false;
}

/* A compiler only warns of a second definition, and the kernel would see the wrong value. */
static kgen_status start_define(const writer *w, macro_name macro) {
    char start[sizeof macro.text + sizeof "#define  "];
    snprintf(start, sizeof start, "#define %s ", macro.text);
    if (fflush(w->out) != 0)
        return kg_no_memory();
    if (strstr(w->written, start))
        return kg_invalid("%s/" KG_MANIFEST_NAME ": two names give the macro %s; change one",
                          w->t->folder, macro.text);
    fputs(start, w->out);
    return KGEN_OK;
}

static kgen_status define_number(const writer *w, macro_name macro, int64_t value,
                                 const char *word) {
    if (!is_mentioned(w, macro))
        return KGEN_OK;
    KG_TRY(start_define(w, macro));
    fprintf(w->out, value < 0 ? "(%" PRId64 ")" : "%" PRId64, value);
    fprintf(w->out, "%s%s\n", word ? " // " : "", word ? word : "");
    return KGEN_OK;
}

/* NAME, and for a dtype also NAME_T. */
static kgen_status define_value(const writer *w, const char *name, int64_t value, bool is_word) {
    KG_TRY(define_number(w, upper_name(name, ""), value, is_word ? w->t->words[value] : NULL));
    macro_name type = upper_name(name, "T");
    if (!is_word || value >= KG_DTYPE_COUNT || !is_mentioned(w, type))
        return KGEN_OK;
    KG_TRY(start_define(w, type));
    fprintf(w->out, "%s\n", kg_dtypes[value].device_type);
    return KGEN_OK;
}

/* NAME_WORD for each word that the variable can be. */
static kgen_status define_words(const writer *w, const kg_variable *v) {
    for (int i = 0; v->is_word && i < v->value_count; i++)
        KG_TRY(
            define_number(w, upper_name(v->name, w->t->words[v->values[i]]), v->values[i], NULL));
    return KGEN_OK;
}

/* One that the stage does not name is not evaluated, since it may have no value in this variant. */
static kgen_status define_constant(const writer *w, const kg_constant *c) {
    if (!is_mentioned(w, upper_name(c->name, "")) && !is_mentioned(w, upper_name(c->name, "T")))
        return KGEN_OK;
    int64_t value;
    KG_TRY(kg_expr_eval(c->expr, w->slots, &value));
    return define_value(w, c->name, value, c->expr->is_word);
}

static kgen_status write_macros(const writer *w) {
    const kg_template *t = w->t;
    for (int slot = t->options.first; slot < t->params.end; slot++) {
        const kg_variable *v = &t->variables[slot];
        KG_TRY(define_words(w, v));
        if (v->values)
            KG_TRY(define_value(w, v->name, w->slots[slot], v->is_word));
    }
    KG_TRY(define_words(w, &t->variables[t->data_slot]));
    for (int i = 0; i < t->constant_count; i++)
        KG_TRY(define_constant(w, &t->constants[i]));
    return KGEN_OK;
}

/* The compiler refuses a kernel whose parameters are not what the manifest will pass. */
static void write_signature_checks(FILE *out, const kg_stage *stage) {
    static const char *const kinds[] = {[KG_ARG_POINTER] = "pointer",
                                        [KG_ARG_WORKSPACE] = "pointer",
                                        [KG_ARG_SCALAR] = "float32",
                                        [KG_ARG_I32] = "int32",
                                        [KG_ARG_I64] = "int64"};
    fprintf(out, "KGEN_EXPECT_PARAMETERS(%s, %d);\n", stage->entry, stage->arg_count);
    for (int i = 0; i < stage->arg_count; i++) {
        const kg_arg *arg = &stage->args[i];
        fprintf(out, "KGEN_EXPECT_PARAMETER(%s, %d, %s, \"", stage->entry, i + 1, kinds[arg->kind]);
        for (const char *c = arg->text; *c; c++) /* names and expressions hold no quote */
            fputc(isspace((unsigned char)*c) ? ' ' : *c, out);
        fputs("\");\n", out);
    }
}

static kgen_status write_stub(const writer *w, const kg_stage *stage, const kg_geometry *geometry,
                              const kg_target *target) {
    FILE *out = w->out;
    fprintf(out, "// Generated by kgen: %s, for %s.\n", stage->entry, target->arch);
    fprintf(out, "#define KGEN_WAVE %d\n", target->wave);
    fprintf(out, "#define KGEN_THREADS %u\n", kg_block_threads(geometry));
    fprintf(out, "#define KGEN_OCCUPANCY %u\n", geometry->occupancy);
    fputs("#include \"" KG_PRELUDE_NAME "\"\n\n", out);
    KG_TRY(write_macros(w));
    fprintf(out, "#include \"%s\"\n\n", w->t->sources[stage->source].file.name);
    write_signature_checks(out, stage);
    fprintf(out, "KGEN_EXPORT(%s)\n", stage->entry);
    return KGEN_OK;
}

kgen_status kg_unit_generate(kg_arena *arena, const kg_template *t, const kg_stage *stage,
                             const kg_geometry *geometry, const kg_target *target,
                             const int64_t *slots, kg_unit *unit) {
    writer w = {.t = t, .slots = slots};
    kg_sources_mark(t, 0, w.in_prelude);
    kg_sources_mark(t, stage->source, w.in_stage);

    kg_file *files;
    KG_NEW(arena, files, 1 + t->source_count);
    KG_KEEP(w.out, open_memstream(&w.written, &files[0].text.size));
    kgen_status status = write_stub(&w, stage, geometry, target);
    if (fclose(w.out) == 0)
        files[0].text.data = kg_arena_text(arena, w.written, files[0].text.size);
    free(w.written);
    KG_TRY(status);
    if (!files[0].text.data)
        return kg_no_memory();
    files[0].name = KG_STUB_NAME;

    *unit = (kg_unit){.files = files, .file_count = 1, .entry = stage->entry};
    for (int i = 0; i < t->source_count; i++)
        if (w.in_prelude[i] || w.in_stage[i])
            files[unit->file_count++] = t->sources[i].file;
    for (int i = 0; i < unit->file_count; i++) {
        kg_hash_add_text(&unit->hash, files[i].name);
        kg_hash_add(&unit->hash, files[i].text.data, files[i].text.size);
    }
    return KGEN_OK;
}
