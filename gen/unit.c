#include "gen/unit.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gen/ordinary.h"
#include "gen/sources.h"
#include "gen/words.h"

typedef struct {
    FILE *out;
    char *written; /* up to the last flush */
    const kg_template *t;
    const int64_t *slots;
    const kg_stage *stage;
    bool in_prelude[KG_MAX_FILES], in_stage[KG_MAX_FILES];
    bool is_ordinary;     /* it has kgen/cuda/runtime.cuh, and its kernel is called by another */
    bool is_after_source; /* macros are written on both sides of the stage's #include */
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

/* The template's own files read its macros, and so does the code of the parts that kgen has. */
static bool reads_macros(const writer *w, int source) {
    const char *name = w->t->sources[source].file.name;
    bool is_of_part = strchr(name, '/') != strrchr(name, '/') &&
                      strncmp(name, KG_CUDA_FOLDER, strlen(KG_CUDA_FOLDER)) != 0;
    return w->in_stage[source] && (!kg_is_shared_header(name) || is_of_part);
}

static bool any_file(const writer *w, bool test(kg_bytes, const char *), macro_name macro) {
    for (int i = 0; i < w->t->source_count; i++)
        if (reads_macros(w, i) && test(w->t->sources[i].file.text, macro.text))
            return true;
    return false;
}

static bool mentions(kg_bytes text, const char *name) {
    return kg_find_word(text.data, text.data + text.size, name) != NULL;
}

/* Only macros that a stage's text names are defined. So a param that a stage does not use cannot
 * change its hash, and variants that differ only there share a binary. One that would spoil a
 * template parameter of the same name waits until after the source, for the entry's sake. */
static bool is_due(const writer *w, macro_name macro) {
    kg_bytes entry = {w->stage->entry, strlen(w->stage->entry)};
    if (w->is_after_source && !mentions(entry, macro.text))
        return false;
    bool is_early = any_file(w, mentions, macro) &&
                    !(w->is_ordinary && any_file(w, kg_declares_template_parameter, macro));
    return is_early != w->is_after_source;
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

/* The same would go unseen if the source had a definition of its own, with no #ifndef. */
static void guard_number(const writer *w, macro_name macro, int64_t value) {
    char start[sizeof macro.text + sizeof "#define  "];
    snprintf(start, sizeof start, "#define %s ", macro.text);
    if (fflush(w->out) == 0 && strstr(w->written, start) && any_file(w, kg_defines_macro, macro))
        fprintf(w->out,
                "static_assert((%s) == %" PRId64 ", \"the source defines %s, which hides the "
                "manifest's value; put #ifndef %s around it\");\n",
                macro.text, value, macro.text, macro.text);
}

static kgen_status define_number(const writer *w, macro_name macro, int64_t value,
                                 const char *word) {
    if (w->is_after_source)
        guard_number(w, macro, value);
    if (!is_due(w, macro))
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
    if (!is_word || value >= KG_DTYPE_COUNT || !is_due(w, type))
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
    macro_name name = upper_name(c->name, "");
    if (!is_due(w, name) && !is_due(w, upper_name(c->name, "T")) &&
        !any_file(w, kg_defines_macro, name))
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

static const struct {
    const char *name, *type;
} arg_kinds[] = {
    [KG_ARG_POINTER] = {"pointer", "void *"}, [KG_ARG_WORKSPACE] = {"pointer", "void *"},
    [KG_ARG_SCALAR] = {"float32", "float "},  [KG_ARG_DOUBLE] = {"float64", "double "},
    [KG_ARG_I32] = {"int32", "int "},         [KG_ARG_I64] = {"int64", "long long "}};

/* The compiler refuses a kernel whose parameters are not what the manifest will pass. */
static void write_signature_checks(FILE *out, const kg_stage *stage) {
    fprintf(out, "KGEN_EXPECT_PARAMETERS(%d, %s);\n", stage->arg_count, stage->entry);
    for (int i = 0; i < stage->arg_count; i++) {
        const kg_arg *arg = &stage->args[i];
        fprintf(out, "KGEN_EXPECT_PARAMETER(%d, %s, \"", i + 1, arg_kinds[arg->kind].name);
        for (const char *c = arg->text; *c; c++) /* names and expressions hold no quote */
            fputc(isspace((unsigned char)*c) ? ' ' : *c, out);
        fprintf(out, "\", %s);\n", stage->entry);
    }
}

static void write_outer_kernel(FILE *out, const kg_stage *stage, const char *symbol) {
    fprintf(out, "KGEN_OUTER_KERNEL %s(", symbol);
    for (int i = 0; i < stage->arg_count; i++)
        fprintf(out, "%s%skgen_%d", i ? ", " : "", arg_kinds[stage->args[i].kind].type, i + 1);
    fprintf(out, ") {\n    (%s)(", stage->entry);
    for (int i = 0; i < stage->arg_count; i++)
        fprintf(out, "%skgen::pass(kgen_%d)", i ? ", " : "", i + 1);
    fputs(");\n}\n", out);
}

/* They come before the macros, which could have the names of their template parameters. */
static void write_stand_ins(const writer *w) {
    const kg_template *t = w->t;
    for (int header = 0; header < t->source_count; header++) {
        const char *name = t->sources[header].file.name;
        bool is_included = false;
        for (int i = 0; i < t->source_count; i++)
            is_included |= reads_macros(w, i) && t->sources[i].includes[header];
        if (is_included && strncmp(name, KG_CUDA_FOLDER, strlen(KG_CUDA_FOLDER)) == 0)
            fprintf(w->out, "#include \"%s\"\n", name);
    }
}

static kgen_status write_stub(writer *w, const char *symbol, const kg_geometry *geometry,
                              const kg_target *target) {
    FILE *out = w->out;
    const kg_stage *stage = w->stage;
    fprintf(out, "// Generated by kgen: %s, for %s.\n", stage->entry, target->arch);
    fprintf(out, "#define KGEN_WAVE %d\n", target->wave);
    fprintf(out, "#define KGEN_THREADS %u\n", kg_block_threads(geometry));
    fprintf(out, "#define KGEN_OCCUPANCY %u\n", geometry->occupancy);
    if (w->is_ordinary)
        fputs("#define KGEN_ORDINARY_CUDA\n", out);
    fputs("#include \"" KG_PRELUDE_NAME "\"\n", out);
    write_stand_ins(w);
    fputc('\n', out);
    KG_TRY(write_macros(w));
    fprintf(out, "#include \"%s\"\n\n", w->t->sources[stage->source].file.name);
    w->is_after_source = true;
    KG_TRY(write_macros(w));
    write_signature_checks(out, stage);
    if (w->is_ordinary)
        write_outer_kernel(out, stage, symbol);
    fprintf(out, "KGEN_EXPORT(%s)\n", symbol);
    return KGEN_OK;
}

/* A profiler shows ns::f<8> as f_kgen. */
static const char *outer_name(kg_arena *arena, const char *entry) {
    const char *end = strchrnul(entry, '<'), *start = end;
    while (start > entry && kg_is_name_char(start[-1]))
        start--;
    return kg_arena_format(arena, "%.*s_kgen", (int)(end - start), start);
}

kgen_status kg_unit_generate(kg_arena *arena, const kg_template *t, const kg_stage *stage,
                             const kg_geometry *geometry, const kg_target *target,
                             const int64_t *slots, kg_unit *unit) {
    writer w = {.t = t, .slots = slots, .stage = stage};
    kg_sources_mark(t, 0, w.in_prelude);
    kg_sources_mark(t, stage->source, w.in_stage);
    for (int i = 0; i < t->source_count; i++)
        w.is_ordinary |= w.in_stage[i] && strcmp(t->sources[i].file.name, KG_CUDA_RUNTIME) == 0;
    const char *symbol;
    KG_KEEP(symbol, w.is_ordinary ? outer_name(arena, stage->entry) : stage->entry);

    kg_file *files;
    KG_NEW(arena, files, 1 + t->source_count);
    KG_KEEP(w.out, open_memstream(&w.written, &files[0].text.size));
    kgen_status status = write_stub(&w, symbol, geometry, target);
    if (fclose(w.out) == 0)
        files[0].text.data = kg_arena_text(arena, w.written, files[0].text.size);
    free(w.written);
    KG_TRY(status);
    if (!files[0].text.data)
        return kg_no_memory();
    files[0].name = KG_STUB_NAME;

    *unit = (kg_unit){.files = files,
                      .file_count = 1,
                      .entry = symbol,
                      .name = stage->entry,
                      .stage_place = stage->place,
                      .folder = t->folder};
    for (int i = 0; i < t->source_count; i++)
        if (w.in_prelude[i] || w.in_stage[i])
            files[unit->file_count++] = t->sources[i].file;
    for (int i = 0; i < unit->file_count; i++) {
        kg_hash_add_text(&unit->hash, files[i].name);
        kg_hash_add(&unit->hash, files[i].text.data, files[i].text.size);
    }
    return KGEN_OK;
}
